#include "api/keda/scaler_server.h"

#include <externalscaler/externalscaler.grpc.pb.h>

#include <atomic>
#include <cmath>

#include <absl/cleanup/cleanup.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "api/keda/doorman.h"
#include "api/keda/trigger.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

namespace keda = externalscaler;

// Each stream holds a thread, and the other calls must still find one.
constexpr int kMostStreams = 512;
constexpr int kMostThreads = kMostStreams + 128;
constexpr int kLargestRequest = 256 << 10;
constexpr absl::Duration kStreamCheck = absl::Seconds(1);

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(MessageOf(status))};
}

// For KEDA before 2.17. Rounding a small value down would say that there is no load.
int64_t WholeNumberFor(double value) {
  return value > 0 ? std::max<int64_t>(1, std::llround(std::min(value, kLargestQuantity))) : 0;
}

class ScalerService final : public keda::ExternalScaler::Service {
 public:
  ScalerService(const Router& router, Doorman& doorman) : router_(router), doorman_(doorman) {}

  void EndStreams() { stopping_.request_stop(); }

  grpc::Status GetMetricSpec(grpc::ServerContext* context, const keda::ScaledObjectRef* ref,
                             keda::GetMetricSpecResponse* response) override {
    return WithTrigger(*context, *ref, [&](const Trigger& trigger) -> absl::Status {
      ASSIGN_OR_RETURN(const double target, trigger.Target());
      keda::MetricSpec& spec = *response->add_metricspecs();
      spec.set_metricname(trigger.Name());
      spec.set_targetsize(WholeNumberFor(target));
      spec.set_targetsizefloat(target);
      return absl::OkStatus();
    });
  }

  grpc::Status GetMetrics(grpc::ServerContext* context, const keda::GetMetricsRequest* request,
                          keda::GetMetricsResponse* response) override {
    return WithTrigger(
        *context, request->scaledobjectref(), [&](const Trigger& trigger) -> absl::Status {
          ASSIGN_OR_RETURN(const std::optional<double> value, trigger.Value());
          // With no value the HPA holds, and KEDA counts no failure.
          if (!value) return absl::OkStatus();
          keda::MetricValue& reply = *response->add_metricvalues();
          reply.set_metricname(request->metricname().empty() ? trigger.Name()
                                                             : request->metricname());
          reply.set_metricvalue(WholeNumberFor(*value));
          reply.set_metricvaluefloat(*value);
          return absl::OkStatus();
        });
  }

  grpc::Status IsActive(grpc::ServerContext* context, const keda::ScaledObjectRef* ref,
                        keda::IsActiveResponse* response) override {
    return WithTrigger(*context, *ref, [&](const Trigger& trigger) -> absl::Status {
      ASSIGN_OR_RETURN(const bool active, trigger.IsActive());
      response->set_result(active);
      return absl::OkStatus();
    });
  }

  grpc::Status StreamIsActive(grpc::ServerContext* context, const keda::ScaledObjectRef* ref,
                              grpc::ServerWriter<keda::IsActiveResponse>* stream) override {
    const absl::Cleanup leave = [this] { --streams_; };
    if (++streams_ > kMostStreams) {
      return ToGrpc(
          TooManyRequests("{} streams are open; use the trigger type external", kMostStreams));
    }
    return WithTrigger(*context, *ref, [&](const Trigger& trigger) -> absl::Status {
      std::optional<bool> sent;
      // KEDA waits ever longer to reopen a stream that ended with an error, so only a fault of the
      // trigger itself ends it so. Its polls report the rest.
      do {
        const absl::StatusOr<bool> active = trigger.IsActive();
        if (absl::IsInvalidArgument(active.status()) && !sent) return active.status();
        if (!active.ok() || std::exchange(sent, *active) == *active) continue;
        keda::IsActiveResponse response;
        response.set_result(*active);
        if (!stream->Write(response)) break;
      } while (SleepFor(kStreamCheck, stopping_.get_token()) && !context->IsCancelled());
      return absl::OkStatus();
    });
  }

 private:
  template <typename Call>
  grpc::Status WithTrigger(const grpc::ServerContext& context, const keda::ScaledObjectRef& ref,
                           Call call) const {
    doorman_.NoteCall(context.peer());
    const absl::StatusOr<Trigger> trigger =
        Trigger::From(router_, ref.namespace_(), ref.name(),
                      {ref.scalermetadata().begin(), ref.scalermetadata().end()});
    return ToGrpc(trigger.ok() ? call(*trigger) : trigger.status());
  }

  const Router& router_;
  Doorman& doorman_;
  std::stop_source stopping_;
  std::atomic<int> streams_ = 0;
};

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const ScalerTls& tls) {
  namespace api = grpc::experimental;
  std::shared_ptr<api::CertificateProviderInterface> provider;
  if (tls.identity) {
    provider = std::make_shared<api::StaticDataCertificateProvider>(
        tls.client_ca,
        std::vector<api::IdentityKeyCertPair>{{tls.identity->key, tls.identity->certificate}});
  } else if (!tls.certificate_file.empty()) {
    provider = std::make_shared<api::FileWatcherCertificateProvider>(
        tls.key_file, tls.certificate_file, tls.client_ca_file, /*refresh_interval_sec=*/1);
  } else {
    return grpc::InsecureServerCredentials();
  }
  api::TlsServerCredentialsOptions options(provider);
  options.watch_identity_key_cert_pairs();
  if (tls.identity || !tls.client_ca_file.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return api::TlsServerCredentials(options);
}

int Milliseconds(absl::Duration duration) {
  return static_cast<int>(absl::ToInt64Milliseconds(std::min(duration, absl::Hours(24))));
}

class GrpcScalerServer final : public ScalerServer {
 public:
  GrpcScalerServer(const Router& router, const std::string& address,
                   std::unique_ptr<Doorman> doorman, const ScalerTls& tls, const HttpLimits& limits)
      : doorman_(std::move(doorman)),
        service_(router, *doorman_),
        host_(address.find(':') == std::string::npos ? address : "[" + address + "]") {
    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        CredentialsFor(tls));
    builder.RegisterService(&service_)
        .SetMaxReceiveMessageSize(kLargestRequest)
        .SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads))
        // gRPC 1.51 would inflate a message without limit.
        .SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false)
        .SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false)
        .AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0)
        .AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                            Milliseconds(limits.header_timeout))
        .AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, Milliseconds(limits.idle_timeout));
    server_ = builder.BuildAndStart();
    if (!server_) return;
    doorman_->Start([this](int listener, int connection) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters{
          listener, connection, {}};
      acceptor_->HandleNewConnection(&parameters);
    });
  }
  GrpcScalerServer(const GrpcScalerServer&) = delete;
  GrpcScalerServer& operator=(const GrpcScalerServer&) = delete;

  ~GrpcScalerServer() override {
    doorman_->Stop();
    service_.EndStreams();
    if (server_) {
      server_->Shutdown(
          gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_seconds(1, GPR_TIMESPAN)));
    }
  }

  bool listening() const { return server_ != nullptr; }
  std::string Address() const override { return fmt::format("{}:{}", host_, doorman_->port()); }

 private:
  std::unique_ptr<Doorman> doorman_;
  ScalerService service_;
  std::string host_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ScalerServer>> ScalerServer::Start(const Router& router,
                                                                  const std::string& address,
                                                                  uint16_t port,
                                                                  const ScalerTls& tls,
                                                                  const HttpLimits& limits) {
  ASSIGN_OR_RETURN(std::unique_ptr<Doorman> doorman,
                   Doorman::Listen(address, port, limits.connections));
  auto server =
      std::make_unique<GrpcScalerServer>(router, address, std::move(doorman), tls, limits);
  if (server->listening()) return server;
  return Unavailable("gRPC could not start the KEDA scaler; its own log line says why");
}

}  // namespace usage_adapter
