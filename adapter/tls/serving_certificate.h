#pragma once

#include <memory>
#include <string>

#include <openssl/types.h>

#include "base/mutex.h"
#include "tls/issue.h"

namespace usage_adapter {

// The TLS settings that new connections get. One thread replaces them while others read.
class ServingCertificate {
 public:
  // On an error, such as a half-written file, the certificate in use stays.
  absl::Status Set(const PemIdentity& identity);
  absl::Status SetFromFiles(const std::string& certificate_file, const std::string& key_file);

  // Null until one is set.
  std::shared_ptr<SSL_CTX> Context() const { return *context_.Get(); }

  // Of the certificate in use, which must be set.
  absl::Time Expiry() const;

 private:
  PemIdentity identity_;
  Published<std::shared_ptr<SSL_CTX>> context_;
};

}  // namespace usage_adapter
