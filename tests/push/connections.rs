//! Where builds go and how: settings, credentials, TLS and proxies.

use crate::servers::{Collector, Reply, StandIn, free_address, status};
use crate::support::{Run, Scratch};
use crate::{assert_not_stored, builds};

const OWN: &str = ".config/gprof/gprof.toml";

#[test]
fn a_project_cannot_name_a_server() {
    let (project, server) = (builds(1), StandIn::start(|_, _| status(200)));
    let settings = format!(
        "[push]\nafter_build = true\notlp = '{0}'\nclickhouse = '{0}'\n",
        server.url
    );
    project.write("gprof.toml", &settings);
    project
        .run("push")
        .exited(2)
        .says("is ignored")
        .says("no server is set");
    project.run("push --otlp").exited(1).says("none is set");
    project.run("trend --server").exited(1).says("none is set");
    assert!(server.requests().is_empty());
    project.write(OWN, &settings).out("push --otlp");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_url_and_the_headers_come_from_the_first_place_that_has_them() {
    let [server, other] = [(); 2].map(|()| StandIn::start(|_, _| status(200)));
    let (project, url) = (builds(1), &server.url);
    project.write(
        OWN,
        format!("[push]\notlp = '{url}/file'\notlp_headers = {{ key = 'own' }}"),
    );
    let mut push = project.gprof("push --again");
    push.succeeds();
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{url}/base/")),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=1, Key = b%20c=".into()),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", url.clone()),
        ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "key=traces".into()),
        ("GPROF_PUSH_OTLP", format!("{url}/v1/traces")),
    ] {
        push.env(name, value).succeeds();
    }
    push.args(["--otlp", &format!("{url}/flag?x=1")]).succeeds();
    let seen = server
        .requests()
        .into_iter()
        .map(|one| format!("{} {}", one.line, one.headers["key"]));
    let expected = [
        "POST /file/v1/traces own",
        "POST /base/v1/traces own",
        "POST /base/v1/traces b c=",
        "POST / b c=",
        "POST / traces",
        "POST /v1/traces traces",
        "POST /flag/v1/traces?x=1 traces",
    ];
    assert_eq!(Vec::from_iter(seen), expected);
    project.out(&format!("push --otlp {}", other.url));
    assert!(!other.requests()[0].headers.contains_key("key"));
}

#[test]
fn a_wrong_setting_is_named_and_never_quoted() {
    let (project, server) = (builds(1), StandIn::start(|_, _| status(200)));
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_HEADERS", "Bearer hunter2"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "hunter2"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "hunter2"),
        ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "hunter2"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "me:hunter2@127.0.0.1"),
        ("http_proxy", "hunter2 ://"),
    ] {
        let mut push = project.gprof("push");
        push.env("OTEL_EXPORTER_OTLP_ENDPOINT", &server.url)
            .env(name, value);
        push.finish().exited(1).says(name).never_says("hunter2");
    }
    let mut grpc = project.gprof("push");
    grpc.env("OTEL_EXPORTER_OTLP_ENDPOINT", &server.url)
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    grpc.finish().exited(1).says("over HTTP");
    for command in ["push", "trend"] {
        let misplaced = project.run(&format!("{command} http://me:hunter2@{}", server.address));
        misplaced.exited(2).never_says("hunter2");
    }
    for (settings, error) in [
        ("push = 'hunter2'", "as a table"),
        ("[push]\notpl = 'hunter2'", "did you mean `otlp`?"),
        (
            "[push]\notlp = ['hunter2']",
            "`otlp` in [push] is not valid",
        ),
    ] {
        project
            .write(OWN, settings)
            .run("push")
            .exited(1)
            .says(error)
            .never_says("hunter2");
        project.out("list");
    }
    assert!(server.requests().is_empty());
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let server = StandIn::start(|request, _| {
        Reply::With(
            401,
            "",
            format!("hunter2 {} {:?}", request.line, request.headers).into(),
        )
    });
    let (project, url) = (
        builds(1),
        format!("http://me:hunter2@{}/?token=hunter3", server.address),
    );
    for arguments in [
        "push --otlp",
        "push --clickhouse",
        "push --dry-run --otlp",
        "push --format json --otlp",
        "trend --server",
    ] {
        let mut command = project.gprof(&format!("-vvv {arguments} {url}"));
        let done = command
            .env("OTEL_EXPORTER_OTLP_HEADERS", "key=Bearer hunter4")
            .finish();
        done.says(&server.address)
            .never_says("hunter")
            .never_says("bWU6aHVudGVyMg");
    }
    let requests = server.requests();
    assert_eq!(
        (requests.len(), &*requests[0].headers["key"]),
        (4, "Bearer hunter4")
    );
    for request in requests {
        assert_eq!(request.headers["authorization"], "Basic bWU6aHVudGVyMg==");
    }
    assert_not_stored(&project, "hunter");
}

/// Writes `ca.pem`, and for the server and a client, `NAME.pem` and `NAME.key`.
fn issue_certificates(folder: &Scratch, host: &str) {
    let new = |name| {
        format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        )
    };
    folder.tool("openssl", &new("ca"));
    for name in ["server", "client"] {
        let leaf = format!("-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{host}");
        folder.tool(
            "openssl",
            &format!("{} -CA ca.pem -CAkey ca.key {leaf}", new(name)),
        );
    }
}

#[test]
fn https_checks_both_sides_and_goes_through_a_proxy() {
    let (project, address) = (builds(1), free_address());
    issue_certificates(&project, address.split(':').next().unwrap());
    let files = [
        ("cert_file", "server.pem"),
        ("key_file", "server.key"),
        ("client_ca_file", "ca.pem"),
    ];
    let settings = files.map(|(key, file)| format!("tls::{key}={}", project.path(file).display()));
    let collector = Collector::at(&address, &settings);
    let command = || {
        let mut push = project.gprof(&format!("push --again --otlp https://{address}"));
        push.env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "client.pem");
        push.env("OTEL_EXPORTER_OTLP_CLIENT_KEY", "client.key");
        push
    };
    command()
        .finish()
        .exited(1)
        .says("invalid peer certificate");
    let mut wrong_key = command();
    wrong_key.env("OTEL_EXPORTER_OTLP_CLIENT_KEY", "ca.key");
    wrong_key
        .finish()
        .exited(1)
        .says("ca.key is not the certificate's private key");
    assert!(collector.requests().is_empty());
    command().env("SSL_CERT_FILE", "ca.pem").succeeds();

    let target = address.clone();
    let proxy = StandIn::start(move |_, _| Reply::Tunnel(target.clone()));
    (command().env("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem"))
        .env(
            "HTTPS_PROXY",
            format!("http://me:hunter2@{}", proxy.address),
        )
        .succeeds();
    assert_eq!(collector.builds(), [1, 1]);
    assert_eq!(proxy.requests()[0].line, format!("CONNECT {address}"));
    assert_eq!(
        proxy.requests()[0].headers["proxy-authorization"],
        "Basic bWU6aHVudGVyMg=="
    );
}

#[test]
fn a_proxy_is_for_its_own_scheme_and_for_hosts_that_are_not_exempt() {
    let [server, proxy] = [200, 407].map(|code| StandIn::start(move |_, _| status(code)));
    let project = builds(1);
    let mut push = project.gprof(&format!("push --again --otlp {}", server.url));
    push.env("https_proxy", &proxy.url).succeeds();
    push.env("http_proxy", format!("http://me:hunter2@{}", proxy.address));
    push.finish().exited(1).says("407").never_says("hunter2");
    push.env("no_proxy", "127.0.0.1").succeeds();
    assert_eq!(server.requests().len(), 2);
    let lines = proxy.requests().into_iter().map(|one| one.line);
    assert_eq!(
        Vec::from_iter(lines),
        [format!("POST {}/v1/traces", server.url)]
    );
}
