//! A slow server on the loopback interface: a Maven repository that has every module of the group
//! `acme` and takes uploads, and an empty build cache below `/cache`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

const DELAY: Duration = Duration::from_millis(500);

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
    io::copy(&mut reader.take(uploaded.unwrap_or(0)), &mut io::sink()).ok()?;
    let mut request = head.first()?.split(' ');
    let (method, path) = (request.next()?, request.next()?);
    let body = match path.rsplit('/').collect::<Vec<_>>()[..] {
        ["maven-metadata.xml", ..] => "<metadata><versioning><versions><version>1.0</version></versions></versioning></metadata>".into(),
        [file, version, name, ..] if file.ends_with(".pom") => {
            format!("<project><groupId>acme</groupId><artifactId>{name}</artifactId><version>{version}</version></project>")
        }
        _ => "// content".to_owned(),
    };
    let status = if path.starts_with("/cache/") {
        "404 Not Found"
    } else {
        "200 OK"
    };
    thread::sleep(DELAY);
    let (length, body) = (body.len(), if method == "HEAD" { "" } else { &body });
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    )
    .ok()
}
