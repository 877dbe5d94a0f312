#include "os/system.h"
#include "sources/common/http_options.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

// Checked here, since a TLS library would only say that it cannot connect.
template <typename Parser>
absl::StatusOr<std::string> LoadPem(const std::string& path, Parser parse) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(std::string pem, ReadFile(path));
  RETURN_IF_ERROR(WithContext(path, parse(pem).status()));
  return pem;
}

}  // namespace

TlsFiles TlsFiles::Read(ConfigSection section) {
  TlsFiles files;
  section.ReadPath("caFile", files.ca_file);
  section.ReadPath("certFile", files.certificate_file);
  section.ReadPath("keyFile", files.key_file);
  if (files.certificate_file.empty() != files.key_file.empty()) {
    section.Refuse(files.key_file.empty() ? "certFile" : "keyFile",
                   "certFile and keyFile must be given together");
  }
  return files;
}

absl::StatusOr<ClientTls> TlsFiles::Load() const {
  ClientTls tls;
  ASSIGN_OR_RETURN(tls.ca, LoadPem(ca_file, ReadCertificates));
  ASSIGN_OR_RETURN(tls.certificate, LoadPem(certificate_file, ReadCertificates));
  ASSIGN_OR_RETURN(tls.key, LoadPem(key_file, ReadPrivateKey));
  return tls;
}

}  // namespace usage_adapter
