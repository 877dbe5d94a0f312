#include "kube/watch/scale_reader.h"

#include "base/text.h"
#include "http/client/http_client.h"
#include "kube/watch/decode.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kTimeout = absl::Seconds(5);

}  // namespace

absl::StatusOr<Scale> ScaleReader::Read(const std::string& namespace_name, const WorkloadRef& ref,
                                        const std::stop_token& stop) {
  const std::pair kind(ref.group, ref.kind);
  if (!resources_.contains(kind)) {
    ASSIGN_OR_RETURN(Resource found, Discover(ref, stop));
    resources_.emplace(kind, std::move(found));
  }
  const Resource& resource = resources_.at(kind);
  const absl::StatusOr<JsonDocument> scale =
      api_.Get(fmt::format("{}/namespaces/{}/{}/{}/scale", resource.version_path,
                           UrlEscape(namespace_name), resource.plural, UrlEscape(ref.name)),
               {}, kTimeout, stop);
  if (scale.ok()) return DecodeScale(scale->root());
  // The version that we found may be the thing that is gone.
  if (absl::IsNotFound(scale.status())) resources_.erase(kind);
  return scale.status();
}

// Like the HPA controller, it ignores the version that the HPA names.
absl::StatusOr<ScaleReader::Resource> ScaleReader::Discover(const WorkloadRef& ref,
                                                            const std::stop_token& stop) {
  std::vector<std::string> version_paths;
  if (ref.group.empty()) {
    version_paths.emplace_back("/api/v1");
  } else {
    const std::string path = "/apis/" + UrlEscape(ref.group);
    ASSIGN_OR_RETURN(const JsonDocument group, api_.Get(path, {}, kTimeout, stop));
    for (const Json version : group["versions"].Items()) {
      version_paths.push_back(path + "/" + UrlEscape(version["version"].String()));
    }
  }
  for (const std::string& path : version_paths) {
    ASSIGN_OR_RETURN(const JsonDocument list, api_.Get(path, {}, kTimeout, stop));
    for (const Json resource : list["resources"].Items()) {
      const std::string name = resource["name"].String();
      const bool is_subresource = name.find('/') != std::string::npos;
      if (!is_subresource && EqualsIgnoringCase(resource["kind"].String(), ref.kind)) {
        return Resource{path, UrlEscape(name)};
      }
    }
  }
  return NotFound("the cluster has no kind {}", ref.kind);
}

}  // namespace usage_adapter
