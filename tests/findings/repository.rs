//! A slow Maven repository on the loopback interface that has every module of the group `acme`.

use std::io::{BufRead, BufReader, Write};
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
            thread::spawn(move || answer(stream));
        }
    });
    address
}

fn answer(mut stream: TcpStream) -> Option<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut request = head.first()?.split(' ');
    let (method, path) = (request.next()?, request.next()?);
    let body = match path.rsplit('/').collect::<Vec<_>>()[..] {
        ["maven-metadata.xml", ..] => "<metadata><versioning><versions><version>1.0</version></versions></versioning></metadata>".into(),
        [file, version, name, ..] if file.ends_with(".pom") => {
            format!("<project><groupId>acme</groupId><artifactId>{name}</artifactId><version>{version}</version></project>")
        }
        _ => "content".to_owned(),
    };
    thread::sleep(DELAY);
    let (length, body) = (body.len(), if method == "HEAD" { "" } else { &body });
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    )
    .ok()
}
