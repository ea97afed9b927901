//! The servers: ClickHouse, the Collector's OTLP receiver, and a stand-in that answers as told.

use crate::support::{Run, Running, Scratch, eventually, tool};
use serde_json::Value;
use std::any::Any;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

/// A port that no other test is given, at an address that no other process uses: the whole of
/// 127.0.0.0/8 is loopback, and the system's own ports lie above these.
pub fn free_address() -> String {
    static NEXT: Mutex<u16> = Mutex::new(20_000);
    let [_, high, middle, low] = std::process::id().to_be_bytes();
    let mut port = NEXT.lock().unwrap();
    loop {
        *port += 1;
        let address = format!("127.{}.{middle}.{low}:{port}", high + 1);
        if TcpListener::bind(&address).is_ok() {
            return address;
        }
    }
}

pub fn unpacked(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let read = flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain);
    read.ok().map(|_| plain)
}

fn listening(command: &mut Command, address: &str) -> Running {
    let mut server = command.start();
    eventually("a server to listen", || {
        assert!(!server.has_exited(), "{:?}", server.so_far());
        TcpStream::connect(address).is_ok()
    });
    server
}

pub struct Collector {
    pub url: String,
    server: Running,
}

impl Collector {
    pub fn start() -> Self {
        Self::at(&free_address(), &[])
    }

    /// `settings` are those of the receiver's `http`, as `tls::cert_file=PATH`.
    pub fn at(address: &str, settings: &[String]) -> Self {
        let mut command = Command::new(tool("otlp-receiver"));
        command.arg(format!("endpoint={address}")).args(settings);
        let (url, server) = (
            format!("http://{address}"),
            listening(&mut command, address),
        );
        Self { url, server }
    }

    /// Each request, as the Collector understood it.
    pub fn requests(&self) -> Vec<Value> {
        let text = self.server.so_far().stdout;
        let whole = text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        whole
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn spans(&self) -> Vec<Value> {
        self.requests().iter().flat_map(spans).collect()
    }

    /// The numbers of the builds that it got, in order.
    pub fn builds(&self) -> Vec<u32> {
        let number = |span: &Value| attribute(span, "gprof.build").as_str()?.parse().ok();
        self.spans().iter().filter_map(number).collect()
    }
}

pub fn spans(request: &Value) -> Vec<Value> {
    let spans = &request["resourceSpans"][0]["scopeSpans"][0]["spans"];
    spans.as_array().unwrap().clone()
}

/// Null if there is none. Integers are strings.
pub fn attribute(of: &Value, key: &str) -> Value {
    let all = of["attributes"].as_array().unwrap();
    let found = all.iter().find(|attribute| attribute["key"] == key);
    let value = found.and_then(|found| found["value"].as_object()?.values().next());
    value.cloned().unwrap_or_default()
}

pub struct ClickHouse {
    pub address: String,
    pub url: String,
    _server: Running,
    _folder: Scratch,
}

impl ClickHouse {
    pub fn start() -> Self {
        Self::at(free_address())
    }

    /// Its users are `default`, `writer` with the password `p@ss/word`, and `reader`.
    pub fn at(address: String) -> Self {
        let (folder, (host, port)) = (Scratch::new(), address.split_once(':').unwrap());
        let user = |name: &str, password: &str, profile: &str| {
            format!(
                "<{name}><password>{password}</password><networks><ip>127.0.0.0/8</ip></networks>\
                 <profile>{profile}</profile><quota>default</quota></{name}>"
            )
        };
        let users = user("default", "", "default")
            + &user("writer", "p@ss/word", "default")
            + &user("reader", "", "reading");
        folder.write(
            "config.xml",
            format!(
                "<yandex><logger><level>error</level><console>1</console></logger><path>./</path>\
                 <listen_host>{host}</listen_host><http_port>{port}</http_port>\
                 <mark_cache_size>5368709120</mark_cache_size><users_config>config.xml</users_config>\
                 <profiles><default/><reading><readonly>1</readonly></reading></profiles>\
                 <quotas><default/></quotas><users>{users}</users></yandex>"
            ),
        );
        let mut command = Command::new(tool("clickhouse-server"));
        command
            .arg("--config-file=config.xml")
            .current_dir(folder.path(""));
        Self::serving(&mut command, folder, address)
    }

    /// Today's engine, where `start` gives Debian's version 18. It has no users.
    pub fn current() -> Self {
        let (folder, address) = (Scratch::new(), free_address());
        let mut command = Command::new(tool("chdb").join("bin/python"));
        command
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/push/chdb_server.py"
            ))
            .args(address.split(':'))
            .current_dir(folder.path(""));
        Self::serving(&mut command, folder, address)
    }

    fn serving(command: &mut Command, folder: Scratch, address: String) -> Self {
        Self {
            _server: listening(command, &address),
            _folder: folder,
            url: format!("http://{address}"),
            address,
        }
    }

    /// The answer, without its last line break.
    #[track_caller]
    pub fn ask(&self, sql: &str) -> String {
        let (status, text) = self.post(sql.as_bytes());
        let text = String::from_utf8(text).unwrap();
        assert_eq!(status, 200, "{sql}: {text}");
        text.trim_end_matches('\n').to_owned()
    }

    pub fn post(&self, body: &[u8]) -> (u16, Vec<u8>) {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false);
        let mut answer = config
            .build()
            .new_agent()
            .post(&self.url)
            .send(body)
            .unwrap();
        (
            answer.status().as_u16(),
            answer.body_mut().read_to_vec().unwrap(),
        )
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// As `POST /v1/traces`.
    pub line: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Unpacked.
    pub body: Vec<u8>,
}

pub enum Reply {
    /// A status, header lines that each end in a line break, and a body.
    With(u16, &'static str, Vec<u8>),
    HangUp,
    /// Says nothing until the client gives up.
    Silence,
    /// Joins the connection to this address, as a proxy does after `CONNECT`.
    Tunnel(String),
}

pub fn status(code: u16) -> Reply {
    Reply::With(code, "", Vec::new())
}

pub struct StandIn {
    pub address: String,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    /// The listening thread never ends, so it must not own a server that `reply` relays to.
    _reply: Arc<dyn Any>,
}

impl StandIn {
    /// `reply` gets each request and the number of those before it.
    pub fn start(reply: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (requests, reply) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(reply));
        let (seen, borrowed) = (requests.clone(), Arc::downgrade(&reply));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, reply) = (seen.clone(), borrowed.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    let earlier = {
                        let mut seen = seen.lock().unwrap();
                        seen.push(request.clone());
                        seen.len() - 1
                    };
                    let reply = reply.upgrade()?(&request, earlier);
                    answer(&stream, reply).ok()
                });
            }
        });
        let url = format!("http://{address}");
        Self {
            address,
            url,
            requests,
            _reply: reply,
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map_while(Result::ok);
    let line = lines.next()?.strip_suffix(" HTTP/1.1")?.to_owned();
    let header = |line: String| {
        let (name, value) = line.split_once(": ")?;
        Some((name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.map_while(header).collect();
    let length = headers
        .get("content-length")
        .map_or(0, |it| it.parse().unwrap());
    let mut body = vec![0; length];
    reader.read_exact(&mut body).ok()?;
    if headers.contains_key("content-encoding") {
        body = unpacked(&body).unwrap();
    }
    Some(Request {
        line,
        headers,
        body,
    })
}

fn answer(mut stream: &TcpStream, reply: Reply) -> std::io::Result<()> {
    match reply {
        Reply::With(status, headers, body) => {
            let length = body.len();
            write!(
                stream,
                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
            )?;
            stream.write_all(&body)
        }
        Reply::HangUp => Ok(()),
        Reply::Silence => stream.read(&mut [0]).map(drop),
        Reply::Tunnel(address) => {
            let server = TcpStream::connect(address)?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let (mut from, mut to) = (server.try_clone()?, stream.try_clone()?);
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::io::copy(&mut stream, &mut &server).map(drop)
        }
    }
}
