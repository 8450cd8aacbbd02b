# docker compose -f docker/compose.yaml up
name: sluice

services:
  sluice:
    build:
      context: ..
      dockerfile: .devops/cpu.Dockerfile
    image: sluice
    ports:
      # Only this machine can connect. To publish more widely, first set LLAMA_API_KEY.
      - 127.0.0.1:${PORT:-8080}:8080
    environment:
      LLAMA_ARG_HF_REPO: ${MODEL:-HuggingFaceTB/SmolLM2-360M-Instruct}
      SLUICE_QUANTIZE: ${SLUICE_QUANTIZE:-q8_0}
      # Without a key, the port above keeps other machines out, and the list of names keeps out a web page
      # whose own name has been pointed at this machine. A key, if set, is still required.
      SLUICE_ALLOW_UNAUTHENTICATED: "1"
      SLUICE_ALLOWED_HOSTS: ${SLUICE_ALLOWED_HOSTS:-localhost,sluice}
      # These two are passed on only if they are set.
      LLAMA_API_KEY:
      HF_TOKEN:
    volumes:
      - models:/models
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/health"]
      interval: 10s
      timeout: 5s
      start_period: 30m
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    restart: unless-stopped

volumes:
  models:
