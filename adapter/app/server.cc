#include "app/server.h"

#include "api/custom_metrics/custom_metrics.h"
#include "api/external_metrics/external_metrics.h"
#include "app/journal.h"
#include "kube/registration/secrets.h"
#include "sources/common/http_options.h"
#include "telemetry/log.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kCertificateCheck = absl::Seconds(5);

std::unique_ptr<AccessControl> AccessThrough(KubeApi* api, const Clock& clock,
                                             const Config& config) {
  if (api == nullptr) return nullptr;
  return std::make_unique<AccessControl>(clock, *api, config.review_cache);
}

std::unique_ptr<MetricsApi> MakeApi(const Router& router, AccessControl* access,
                                    const std::optional<RegistrationOptions>& registration) {
  // The API server merges the OpenAPI of all its APIServices, so ours would hide that of the
  // external group's owner.
  const bool left_to_another =
      registration && std::ranges::count(registration->groups, kExternalMetrics) == 0;
  return std::make_unique<MetricsApi>(
      router, access, std::array{ExternalMetricsGroup(), CustomMetricsGroup()},
      left_to_another ? std::map<std::string, std::string>()
                      : OpenApiDocuments(router.catalogue(), Version()),
      !left_to_another);
}

Monitor::OnPass JournalInto(Recorder* recorder, const Router& router) {
  if (recorder == nullptr) return nullptr;
  return [recorder, &router,
          journal = Journal(recorder->options().labels)](const StatusBoard::Rows& rows) mutable {
    PollRecord record = journal.Review(rows, router.Now());
    if (!record.samples.empty()) recorder->Submit(std::move(record));
  };
}

// A new install's RBAC may be a moment behind its pods, and another replica may be writing.
constexpr int kSecretAttempts = 10;

absl::StatusOr<ScalerTls> FromSecret(const KedaOptions& options, KubeApi& api, const Clock& clock) {
  absl::StatusOr<ScalerCertificates> held;
  for (int attempt = 1; attempt <= kSecretAttempts; ++attempt) {
    held = OpenScalerSecret(api, options.secret, options.service, clock.Wall());
    if (held.ok() || absl::IsInvalidArgument(held.status())) break;
    SleepFor(absl::Milliseconds(100) * attempt, {});
  }
  RETURN_IF_ERROR(held.status());
  RETURN_IF_ERROR(ServingCertificate().Set(held->server));
  RETURN_IF_ERROR(ReadCertificates(held->authority).status());
  return ScalerTls{.identity = held->server, .client_ca = held->authority};
}

}  // namespace

Server::Server(const Clock& clock, Config config, const std::optional<ClusterAccess>& cluster)
    : clock_(clock),
      config_(std::move(config)),
      recorder_(config_.history ? std::make_unique<Recorder>(clock, *config_.history) : nullptr),
      backend_(clock, config_, cluster, /*asks_once=*/false),
      access_(AccessThrough(backend_.api(), clock, config_)),

      ops_(std::make_unique<OpsApi>([this] { return Readiness(); },
                                    [this] { return RenderMetrics(); })) {}

Server::~Server() {
  // Requests reach `access_`, whose workers in turn reach `api_`.
  scaler_server_.reset();
  api_server_.reset();
  ops_server_.reset();
  ops_.reset();
  monitor_.reset();
  registrar_.reset();
  access_.reset();
}

absl::Status Server::LoadCertificate(const ListenOptions& options) {
  if (options.certificate_file.empty()) {
    if (access_ != nullptr && options.port && !options.registration) {
      LogWarning(
          "the certificate is self-signed, so the API server cannot verify it; give "
          "--tls-cert-file and --tls-private-key-file, or --register and --tls-secret");
    }
    ASSIGN_OR_RETURN(const PemIdentity made,
                     IssueCertificate({.common_name = "usage-adapter",
                                       .alternative_names = "DNS:localhost,IP:127.0.0.1,IP:::1",
                                       .not_before = clock_.Wall() - absl::Hours(1),
                                       .not_after = clock_.Wall() + absl::Hours(10 * 365 * 24)}));
    return certificate_.Set(made);
  }
  const auto load = [this, options] {
    return certificate_.SetFromFiles(options.certificate_file, options.key_file);
  };
  RETURN_IF_ERROR(load());
  certificate_reloader_ = std::jthread([load](const std::stop_token& stop) {
    HealthLog log("reloading the certificate");
    while (SleepFor(kCertificateCheck, stop)) log.Record(load());
  });
  return absl::OkStatus();
}

absl::Status Server::ListenForKeda(const ListenOptions& options) {
  const KedaOptions& keda = options.keda;
  if (!keda.port) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ScalerTls tls, LoadScalerTls(keda, backend_.api(), clock_));
  ASSIGN_OR_RETURN(scaler_server_, ScalerServer::Start(backend_.router(), options.address,
                                                       *keda.port, tls, config_.http));
  const bool plaintext = keda.secret.empty() && keda.certificate_file.empty();
  LogInfo("keda listening on {}://{}", plaintext ? "http" : "https", scaler_server_->Address());
  if (access_ != nullptr && keda.secret.empty() && keda.client_ca_file.empty()) {
    LogWarning(
        "whoever can reach the KEDA port can read every namespace's metrics; give "
        "--keda-client-ca-file or --keda-tls-secret");
  }
  return absl::OkStatus();
}

absl::Status Server::Listen(const ListenOptions& options) {
  RETURN_IF_ERROR(ListenForKeda(options));
  if (options.registration) {
    registrar_ = std::make_unique<Registrar>(clock_, *backend_.api(), *options.registration,
                                             certificate_, [this] { return Readiness().ok(); });
  }
  if (recorder_) backend_.Resume(*recorder_);
  if (StatusBoard* board = backend_.statuses()) {
    monitor_ = std::make_unique<Monitor>(
        clock_, *backend_.api(), backend_.router(), *board,
        std::bind_front(&Server::FindClientele, this, options.keda.port.has_value()),
        JournalInto(recorder_.get(), backend_.router()));
  }
  if (options.port) {
    api_ = MakeApi(backend_.router(), access_.get(), options.registration);
    ASSIGN_OR_RETURN(api_server_,
                     HttpServer::Start({.address = options.address,
                                        .port = *options.port,
                                        .certificate = &certificate_,
                                        .limits = config_.http,
                                        .handler = std::bind_front(&Server::HandleApiRequest, this),
                                        .refusal = [this](int status, std::string_view message) {
                                          backend_.metrics().CountRequest(status,
                                                                          absl::ZeroDuration());
                                          return StatusResponse(status, message);
                                        }}));
    LogInfo("API listening on {}", api_server_->Url());
  }
  if (options.ops_port) {
    ASSIGN_OR_RETURN(ops_server_,
                     HttpServer::Start({.address = options.ops_address,
                                        .port = *options.ops_port,
                                        .limits = config_.http,
                                        .handler = std::bind_front(&OpsApi::Handle, ops_.get()),
                                        .refusal = TextResponse}));
    LogInfo("ops listening on {}", ops_server_->Url());
  }
  backend_.Start();
  if (registrar_) registrar_->Start();
  return absl::OkStatus();
}

// Another adapter's HPAs are none of our business, and would all seem refused.
Clientele Server::FindClientele(bool keda) const {
  return {registrar_ ? *registrar_->held() : access_->Routed(), keda};
}

void Server::HandleApiRequest(const HttpRequest& request, Responder respond) {
  if (std::optional<HttpResponse> probe = ops_->Probe(request)) {
    respond(*std::move(probe));
    return;
  }
  api_->Handle(request,
               [this, began = clock_.Now(), respond = std::move(respond)](HttpResponse response) {
                 backend_.metrics().CountRequest(response.status, clock_.Now() - began);
                 respond(std::move(response));
               });
}

// Once synced it stays ready: a 503 that names its cause is more use than no endpoint at all.
// Anyone may probe, so the reasons stay general and the log has the details.
absl::Status Server::Readiness() {
  if (stopping_) return Unavailable("shutting down");
  if (synced_) return absl::OkStatus();
  // A replica that took requests now would answer each with a 503.
  if (!backend_.HasPolled() && clock_.Now() - started_ < config_.first_poll_wait)
    return Unavailable("the first polls have not ended yet");
  if (access_ == nullptr) return absl::OkStatus();
  const std::shared_ptr<const ClusterView> cluster = backend_.cluster_view();
  const Instant now = clock_.Now();
  if (!access_->synced() || !cluster->workloads_health.At(now).ok() ||
      !cluster->nodes_health.At(now).ok()) {
    return Unavailable("the watches have not synced yet");
  }
  if (registrar_ && !registrar_->has_certificate()) {
    return Unavailable("the certificate has not been read from its Secret yet");
  }
  synced_ = true;
  return absl::OkStatus();
}

std::string Server::RenderMetrics() {
  const World world = backend_.router().Now();
  std::vector<Observation> observations =
      config_.export_usage ? ObserveUsage(world) : std::vector<Observation>();
  std::ranges::move(ObserveSources(world), std::back_inserter(observations));
  observations.push_back({"build_info",
                          "Always 1; the label has the version.",
                          1,
                          {{"version", std::string(Version())}}});
  if (monitor_)
    std::ranges::move(monitor_->Observe(config_.export_usage), std::back_inserter(observations));
  if (recorder_) {
    observations.push_back({"history_write_errors_total", "Polls that the history did not get.",
                            static_cast<double>(recorder_->errors())});
  }
  if (registrar_) {
    observations.push_back({"api_service_registered",
                            "1 if each APIService that it should have points at this adapter.",
                            registrar_->registered() ? 1.0 : 0.0});
    observations.push_back({"certificate_expiry_timestamp_seconds",
                            "When the serving certificate expires.",
                            static_cast<double>(absl::ToUnixSeconds(certificate_.Expiry()))});
  }
  return backend_.metrics().Render(observations);
}

void Server::BecomeUnready() {
  stopping_ = true;
  if (api_server_) api_server_->EndKeepAlive();
}

void Server::Drain() {
  // A little is kept back for stopping the other threads.
  const absl::Duration timeout = (config_.shutdown_timeout - config_.shutdown_delay) * 0.95;
  if (api_server_ && !api_server_->Drain(timeout)) {
    LogWarning("cutting off requests that are still under way (limits.shutdownTimeout)");
  }
}

std::string_view Version() { return USAGE_ADAPTER_VERSION; }

// gRPC would take bad certificates, and then only fail each handshake.
absl::StatusOr<ScalerTls> LoadScalerTls(const KedaOptions& options, KubeApi* api,
                                        const Clock& clock) {
  if (!options.secret.empty() && api != nullptr) {
    return WithContext(fmt::format("Secret {}/{}", options.service.namespace_name, options.secret),
                       FromSecret(options, *api, clock));
  }
  if (!options.certificate_file.empty()) {
    RETURN_IF_ERROR(ServingCertificate().SetFromFiles(options.certificate_file, options.key_file));
    RETURN_IF_ERROR(TlsFiles{.ca_file = options.client_ca_file}.Load().status());
  }
  return ScalerTls{options.certificate_file, options.key_file, options.client_ca_file};
}

}  // namespace usage_adapter
