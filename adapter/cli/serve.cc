#include <arpa/inet.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "app/server.h"
#include "cli/cli.h"
#include "http/client/http_client.h"
#include "os/loader.h"
#include "os/system.h"
#include "telemetry/log.h"

namespace usage_adapter {
namespace {

struct ServeFlags {
  HistoryLocation files{};
  ClusterChoice cluster{};
  bool standalone = false;
  // Addresses are empty unless given.
  ListenOptions listen{};
  std::string log_format = "text";
};

// Made before any thread, which all inherit the block, so that only Wait() sees these signals.
class TerminationSignals {
 public:
  TerminationSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  void Wait(absl::Duration most = absl::InfiniteDuration()) const {
    const timespec timeout = absl::ToTimespec(most);
    while (sigtimedwait(&signals_, nullptr, &timeout) < 0 && errno == EINTR) {
    }
  }

 private:
  sigset_t signals_{};
};

// The usual soft limit is no higher than the default limit on connections.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Linux takes IPv4 on this address too, unless it was built without IPv6.
std::string AnyAddress() {
  const int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return "0.0.0.0";
  close(probe);
  return "::";
}

absl::Status ChooseAddresses(ServeFlags& flags) {
  ListenOptions& listen = flags.listen;
  if (listen.address.empty()) listen.address = flags.standalone ? "127.0.0.1" : AnyAddress();
  if (listen.ops_address.empty()) listen.ops_address = listen.address;
  if (!flags.standalone || IsLoopback(listen.address)) return absl::OkStatus();
  return BadRequest(
      "--standalone has no authentication, so its --bind-address must be loopback, not {}",
      listen.address);
}

absl::Status CheckRegistration(const ListenOptions& listen) {
  if (!listen.registration) return absl::OkStatus();
  if (!listen.port) {
    return BadRequest("--register needs the API, which --secure-port has turned off");
  }
  if (listen.registration->secret.empty() && listen.registration->ca_file.empty()) {
    return BadRequest(
        "--register needs a certificate that the API server can verify: give --tls-secret to have "
        "one made, or --tls-ca-file with --tls-cert-file");
  }
  return absl::OkStatus();
}

absl::StatusOr<Config> LoadConfig(const ServeFlags& flags, const Clock& clock) {
  // Discovery has to work even so: namespaces cannot be deleted while it does not.
  const ConfigChoice& choice = flags.files.config;
  ASSIGN_OR_RETURN(Config config, choice.Exists() ? choice.Load(clock) : Config());
  flags.files.ApplyTo(config);
  return config;
}

absl::StatusOr<std::unique_ptr<Server>> MakeServer(ServeFlags& flags, const Clock& clock) {
  RETURN_IF_ERROR(ChooseAddresses(flags));
  RETURN_IF_ERROR(CheckRegistration(flags.listen));
  ASSIGN_OR_RETURN(Config config, LoadConfig(flags, clock));
  std::optional<ClusterAccess> cluster;
  if (!flags.standalone) {
    ASSIGN_OR_RETURN(cluster, WithContext("without --standalone, serve needs a cluster",
                                          FindCluster(flags.cluster, /*required=*/true)));
  }
  LogInfo("usage-adapter {} is starting {}", Version(),
          cluster ? "for the cluster at " + cluster->server : "with no cluster");
  if (config.sources.empty()) {
    LogWarning("no source is configured in {}, so every metric request will fail",
               flags.files.config.path());
  }
  config.watch.scaled_objects = flags.listen.keda.port.has_value();
  auto server = std::make_unique<Server>(clock, std::move(config), cluster);
  RETURN_IF_ERROR(server->LoadCertificate(flags.listen));
  return server;
}

ExitCode Serve(const ServeFlags& given) {
  ServeFlags flags = given;
  const TerminationSignals signals;
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  SetLogFormat(flags.log_format == "json" ? LogFormat::kJson : LogFormat::kText);
  RaiseDescriptorLimit();
  ForgetLoadersPages();
  const SystemClock clock;
  const absl::StatusOr<std::unique_ptr<Server>> made = MakeServer(flags, clock);
  if (!made.ok()) return Fail(ExitCode::kBadUsage, made.status());
  Server& server = **made;
  if (const absl::Status listening = server.Listen(flags.listen); !listening.ok()) {
    return Fail(ExitCode::kNoAnswer, listening);
  }

  signals.Wait();
  server.BecomeUnready();
  LogInfo("shutting down in {}, or at the next signal", DescribeDuration(server.shutdown_delay()));
  signals.Wait(server.shutdown_delay());
  server.Drain();
  return ExitCode::kFine;
}

void AddPort(CLI::App& command, const std::string& name, std::optional<uint16_t>& port,
             const std::string& description) {
  const auto set = [&port, name](const std::string& text) {
    port.reset();
    if (text == "off") return;
    const bool digits = !text.empty() && text.size() <= 5 &&
                        text.find_first_not_of("0123456789") == std::string::npos;
    if (!digits || std::stoi(text) > 65535) {
      throw CLI::ValidationError(name, "expected a port from 0 to 65535, or off, not " + text);
    }
    port = static_cast<uint16_t>(std::stoi(text));
  };
  command.add_option_function<std::string>(name, set, description)->type_name("PORT");
}

void AddAddress(CLI::App& command, const std::string& name, std::string& address,
                const std::string& description) {
  const auto check = [](const std::string& text) -> std::string {
    in6_addr parsed{};
    const bool valid = inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
                       inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
    return valid ? "" : "expected an IP address such as 127.0.0.1, not " + text;
  };
  command.add_option(name, address, description)->type_name("ADDRESS")->check(check);
}

void AddRegistration(CLI::App& serve, std::optional<RegistrationOptions>& registration) {
  const auto options = [&registration]() -> RegistrationOptions& {
    return registration ? *registration : registration.emplace();
  };
  const auto set_service = [options](const std::string& text) {
    const absl::StatusOr<ServiceRef> service = ServiceRef::Parse(text);
    if (!service.ok()) {
      throw CLI::ValidationError("--register", std::string(MessageOf(service.status())));
    }
    options().service = *service;
  };
  CLI::Option* service = serve.add_option_function<std::string>(
      "--register", set_service,
      "Keep the APIService pointing at this Service, unless it is taken");
  service->type_name("NAMESPACE/NAME[:PORT]")->excludes("--standalone");
  const auto set_groups = [options](const std::vector<std::string>& names) {
    options().groups.clear();
    if (std::ranges::count(names, "external") > 0) options().groups.push_back(kExternalMetrics);
    if (std::ranges::count(names, "custom") > 0) options().groups.push_back(kCustomMetrics);
  };
  serve
      .add_option_function<std::vector<std::string>>(
          "--register-groups", set_groups,
          "The metrics API groups to register, with commas between [external]")
      ->type_name("GROUPS")
      ->delimiter(',')
      ->check(CLI::IsMember({"external", "custom"}))
      ->needs(service);
  const auto add = [&](const std::string& name, std::string RegistrationOptions::* field,
                       const std::string& description) {
    const auto set = [options, field](const std::string& text) { options().*field = text; };
    return serve.add_option_function<std::string>(name, set, description)->needs(service);
  };
  CLI::Option* secret = add("--tls-secret", &RegistrationOptions::secret,
                            "Make and renew the certificate, and share it in this Secret");
  secret->type_name("NAME")->excludes("--tls-cert-file");
  AddDuration(
      serve, "--tls-lifetime",
      [options](absl::Duration lifetime) { options().lifetime = lifetime; }, absl::Seconds(10),
      "Of each certificate made [365d]")
      ->needs(secret);
  add("--tls-ca-file", &RegistrationOptions::ca_file, "The CA bundle for the APIService")
      ->type_name("FILE")
      ->needs("--tls-cert-file");
  add("--owner-role", &RegistrationOptions::owner_role,
      "A ClusterRole whose deletion removes the APIService and the Secret")
      ->type_name("NAME");
}

void AddKeda(CLI::App& serve, KedaOptions& keda) {
  AddPort(serve, "--keda-port", keda.port, "KEDA's external scaler, on the bind address [off]");
  const auto add_file = [&](const std::string& name, std::string& path, const std::string& text) {
    return serve.add_option(name, path, text)->type_name("FILE")->needs("--keda-port");
  };
  CLI::Option* certificate = add_file("--keda-tls-cert-file", keda.certificate_file,
                                      "Read again when it changes [plaintext]");
  certificate->needs(
      add_file("--keda-tls-private-key-file", keda.key_file, "Its key")->needs(certificate));
  add_file("--keda-client-ca-file", keda.client_ca_file,
           "Require a client certificate from this CA")
      ->needs(certificate);

  const auto set_secret = [&keda](const std::string& text) {
    const size_t slash = text.find('/');
    keda.service.namespace_name = text.substr(0, slash);
    keda.secret = slash == std::string::npos ? "" : text.substr(slash + 1);
    if (keda.secret.empty() || !CheckNamespaceName(keda.service.namespace_name).ok()) {
      throw CLI::ValidationError("--keda-tls-secret", "expected NAMESPACE/NAME, not " + text);
    }
  };
  CLI::Option* secret = serve.add_option_function<std::string>(
      "--keda-tls-secret", set_secret,
      "Make a CA and both sides' certificates, and share them in this Secret");
  CLI::Option* service = serve.add_option("--keda-service", keda.service.name,
                                          "The Service that KEDA calls, in the Secret's namespace");
  secret->type_name("NAMESPACE/NAME")
      ->needs(service, "--keda-port")
      ->excludes(certificate, "--standalone");
  service->type_name("NAME")->needs(secret)->check([](const std::string& name) {
    return CheckNamespaceName(name).ok() ? "" : "expected a Service's name, not " + name;
  });
}

}  // namespace

void AddServe(CLI::App& app, Action& action) {
  const auto held = std::make_shared<ServeFlags>();
  ServeFlags& flags = *held;
  CLI::App& serve = *app.add_subcommand("serve", "Answer HPAs and kubectl");
  ListenOptions& listen = flags.listen;
  listen = {.port = 10250, .ops_port = 8080};
  AddHistoryLocation(serve, flags.files);
  AddUrl(serve, flags.files.config);
  CLI::Option* kubeconfig = AddCluster(serve, flags.cluster);
  serve
      .add_flag("--standalone", flags.standalone, "No cluster and no authentication; loopback only")
      ->excludes(kubeconfig, "--context");
  AddAddress(serve, "--bind-address", listen.address,
             "Where the API listens [every address; 127.0.0.1 if standalone]");
  AddPort(serve, "--secure-port", listen.port,
          "The API's port; 0 picks one, off disables it [10250]");
  CLI::Option* certificate = serve.add_option("--tls-cert-file", listen.certificate_file,
                                              "Read again when it changes [a self-signed one]");
  CLI::Option* key = serve.add_option("--tls-private-key-file", listen.key_file, "Its key");
  certificate->type_name("FILE")->needs(key);
  key->type_name("FILE")->needs(certificate);
  AddRegistration(serve, listen.registration);
  serve.add_option("--log-format", flags.log_format, "[text]")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"text", "json"}));
  AddAddress(serve, "--ops-bind-address", listen.ops_address,
             "Where the ops port listens [the bind address]");
  AddPort(serve, "--ops-port", listen.ops_port, "Plain HTTP: /livez, /readyz and /metrics [8080]");
  AddKeda(serve, listen.keda);
  AddExamples(serve, {"serve --config config.yaml",
                      "serve --standalone --url http://resourcemanager:8088 --history history.db"});
  OnChosen(serve, action, held, Serve);
}

}  // namespace usage_adapter
