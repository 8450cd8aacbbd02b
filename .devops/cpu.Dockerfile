# docker build -f .devops/cpu.Dockerfile -t sluice .

FROM debian:12-slim AS build
WORKDIR /src
# The packages get a layer of their own, which outlives changes to the source.
COPY .devops/setup.sh .devops/
RUN .devops/setup.sh build
COPY . .
RUN make build && strip build/sluice

FROM debian:12-slim
COPY .devops/setup.sh /tmp/
RUN /tmp/setup.sh runtime \
 && rm -rf /tmp/setup.sh /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home --home-dir /models sluice \
 && install -d -o sluice -g sluice /models
COPY --from=build /src/build/sluice /usr/local/bin/
USER 10001:10001
# On this address the server starts only with LLAMA_API_KEY or SLUICE_ALLOW_UNAUTHENTICATED=1.
ENV LLAMA_ARG_HOST=0.0.0.0 LLAMA_ARG_PORT=8080 HF_HOME=/models
VOLUME /models
EXPOSE 8080
# The first start may have a model to download.
HEALTHCHECK --start-period=30m CMD curl -fsS --noproxy '*' "http://127.0.0.1:$LLAMA_ARG_PORT/health"
ENTRYPOINT ["sluice"]
