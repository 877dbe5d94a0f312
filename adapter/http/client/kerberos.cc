#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include <array>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>

#include "base/text.h"
#include "http/client/http_client.h"

namespace usage_adapter {
namespace {

// 1.3.6.1.5.5.2
gss_OID_desc Spnego() {
  static std::array<unsigned char, 6> id = {0x2b, 6, 1, 5, 5, 2};
  return {id.size(), id.data()};
}

std::string TakeText(gss_buffer_desc& buffer) {
  std::string text(static_cast<const char*>(buffer.value), buffer.length);
  OM_uint32 ignored = 0;
  gss_release_buffer(&ignored, &buffer);
  return text;
}

absl::Status Check(OM_uint32 major, const OM_uint32& minor) {
  if (!GSS_ERROR(major)) return absl::OkStatus();
  OM_uint32 ignored = 0;
  OM_uint32 more = 0;
  gss_buffer_desc text{};
  gss_display_status(&ignored, minor == 0 ? major : minor,
                     minor == 0 ? GSS_C_GSS_CODE : GSS_C_MECH_CODE, GSS_C_NO_OID, &more, &text);
  return Unavailable("{}", Excerpt(TakeText(text)));
}

absl::Status ImportName(std::string text, gss_OID type, gss_name_t& name) {
  OM_uint32 minor = 0;
  gss_buffer_desc buffer{text.size(), text.data()};
  return Check(gss_import_name(&minor, &buffer, type, &name), minor);
}

absl::Status LogIn(const KerberosLogin& login, gss_name_t user, gss_cred_id_t& credentials) {
  const std::string cache = fmt::format("MEMORY:{}:{}", login.principal, login.keytab);
  std::array<gss_key_value_element_desc, 2> places = {
      {{"client_keytab", login.keytab.c_str()}, {"ccache", cache.c_str()}}};
  const gss_key_value_set_desc store{places.size(), places.data()};
  std::array<gss_OID_desc, 2> both = {*gss_mech_krb5, Spnego()};
  gss_OID_set_desc mechanisms{both.size(), both.data()};
  OM_uint32 minor = 0;
  return Check(gss_acquire_cred_from(&minor, user, GSS_C_INDEFINITE, &mechanisms, GSS_C_INITIATE,
                                     login.keytab.empty() ? nullptr : &store, &credentials, nullptr,
                                     nullptr),
               minor);
}

}  // namespace

absl::StatusOr<std::string> NegotiateHeader(const KerberosLogin& login, const std::string& host) {
  const std::string who = login.principal.empty() ? "" : "as " + login.principal + " ";
  OM_uint32 minor = 0;
  gss_name_t user = GSS_C_NO_NAME;
  gss_name_t service = GSS_C_NO_NAME;
  gss_cred_id_t credentials = GSS_C_NO_CREDENTIAL;
  gss_ctx_id_t context = GSS_C_NO_CONTEXT;
  const absl::Cleanup release = [&] {
    gss_delete_sec_context(&minor, &context, GSS_C_NO_BUFFER);
    gss_release_cred(&minor, &credentials);
    gss_release_name(&minor, &service);
    gss_release_name(&minor, &user);
  };
  if (!login.principal.empty()) {
    RETURN_IF_ERROR(ImportName(login.principal, GSS_C_NT_USER_NAME, user));
  }
  RETURN_IF_ERROR(ImportName("HTTP@" + host, GSS_C_NT_HOSTBASED_SERVICE, service));
  RETURN_IF_ERROR(WithContext("Kerberos login " + who + "failed", LogIn(login, user, credentials)));

  gss_OID_desc spnego = Spnego();
  gss_buffer_desc token{};
  const OM_uint32 major = gss_init_sec_context(&minor, credentials, &context, service, &spnego, 0,
                                               GSS_C_INDEFINITE, GSS_C_NO_CHANNEL_BINDINGS,
                                               GSS_C_NO_BUFFER, nullptr, &token, nullptr, nullptr);
  const std::string proof = TakeText(token);
  RETURN_IF_ERROR(
      WithContext("no Kerberos ticket " + who + "for HTTP/" + host, Check(major, minor)));
  return "Authorization: Negotiate " + absl::Base64Escape(proof);
}

}  // namespace usage_adapter
