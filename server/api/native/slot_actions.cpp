// POST /slots/{id}?action=save|restore|erase
#include <charconv>
#include <nlohmann/json.hpp>

#include "engine/slots/slot_store.h"
#include "server/api/native/routes.h"

namespace sluice::native {
namespace {

int slot_in(std::string_view path) {
  const std::string_view id = path.substr(std::string_view("/slots/").size());
  int slot = 0;
  const auto [end, error] = std::from_chars(id.begin(), id.end(), slot);
  if (error != std::errc() || end != id.end() || slot < 0) {
    throw HttpError(400, "invalid slot id: expected /slots/N, where N is 0 or more");
  }
  return slot;
}

}  // namespace

HttpResponse slot_action(const Call& call) {
  SlotStore* store = call.model.slot_store();
  if (store == nullptr)
    throw HttpError(501, "slot actions need --slot-save-path, and a model that generates", "not_supported");
  const SlotCall target{.slot = slot_in(call.http.path),
                        .cache_domain = call.cache_domain(),
                        .subfolder = call.key_name,
                        .while_waiting = call.http.require_client};
  const auto given = call.http.query.find("action");
  const std::string action = given == call.http.query.end() ? "" : given->second;
  if (action == "erase") return json_response({{"id_slot", target.slot}, {"n_erased", store->erase(target)}});
  if (action != "save" && action != "restore") {
    throw HttpError(400, "invalid action: expected ?action=save, restore or erase");
  }

  const bool saves = action == "save";
  const std::string name = call.body()["filename"].string();
  const double start = steady_seconds();
  const SlotTransfer done = saves ? store->save(target, name) : store->restore(target, name);
  return json_response({{"id_slot", target.slot},
                        {"filename", name},
                        {saves ? "n_saved" : "n_restored", done.tokens},
                        {saves ? "n_written" : "n_read", done.bytes},
                        {"timings", {{action + "_ms", 1000 * (steady_seconds() - start)}}}});
}

}  // namespace sluice::native
