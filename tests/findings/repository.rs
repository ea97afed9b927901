//! A slow server on the loopback interface: a Maven repository that has every module of the group
//! `acme` and takes uploads. Below `/near` it answers at once, below `/cache` and `/empty` it has
//! nothing, and below `/store` it is a build cache that keeps what it is given.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

const DELAY: Duration = Duration::from_millis(500);

static STORE: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());

/// Serves until the tests end, and returns its address.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream));
        }
    });
    address
}

fn answer(mut stream: &TcpStream) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let uploaded =
        (head.iter()).find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut upload = vec![0; uploaded.unwrap_or(0)];
    reader.read_exact(&mut upload).ok()?;
    let mut request = head.first()?.split(' ');
    let (method, path) = (request.next()?, request.next()?);
    let body = match path.rsplit('/').collect::<Vec<_>>()[..] {
        ["maven-metadata.xml", ..] => "<metadata><versioning><versions><version>1.0</version></versions></versioning></metadata>".into(),
        [file, version, name, ..] if file.ends_with(".pom") => {
            format!("<project><groupId>acme</groupId><artifactId>{name}</artifactId><version>{version}</version></project>")
        }
        _ => "// content".to_owned(),
    };
    let area = path.split('/').nth(1)?;
    let body = match (area, method) {
        ("cache" | "empty", _) => None,
        ("store", "PUT") => {
            STORE.lock().unwrap().insert(path.into(), upload);
            Some(Vec::new())
        }
        ("store", _) => STORE.lock().unwrap().get(path).cloned(),
        _ => Some(body.into_bytes()),
    };
    if area != "near" {
        thread::sleep(DELAY);
    }
    let status = body.as_ref().map_or("404 Not Found", |_| "200 OK");
    let body = body.unwrap_or_default();
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    let body = if method == "HEAD" { &[] } else { &body[..] };
    stream.write_all(&[head.as_bytes(), body].concat()).ok()
}
