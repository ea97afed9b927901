//! One POST, with TLS, a proxy and credentials, none of which reach a message.

use super::{Failure, Remedy};
use crate::config::address::{Address, decoded};
use crate::config::push::Connection;
use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, header};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

const LONGEST_QUOTE: usize = 400;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Client {
    agent: Agent,
    url: String,
    headers: HeaderMap,
    gzip: bool,
    /// In bytes, unpacked.
    longest_answer: u64,
    /// A server may repeat these in its answer. Longest first.
    secrets: Vec<String>,
    /// Names the variable of the proxy in use.
    proxy: Option<String>,
}

pub struct Answer {
    pub status: StatusCode,
    pub content_type: String,
    pub body: Vec<u8>,
    retry_after: Option<Duration>,
}

impl Client {
    /// Connects to nothing yet. `parameter` joins the address's own query.
    pub fn new(
        connection: &Connection,
        parameter: Option<&str>,
        longest_answer: u64,
    ) -> Result<Self> {
        let address = &connection.address;
        let query = Vec::from_iter(address.query.iter().map(String::as_str).chain(parameter));
        let mark = if query.is_empty() { "" } else { "?" };
        let url = format!(
            "{}{}{mark}{}",
            address.origin,
            address.path,
            query.join("&")
        );

        let login = (address.credentials.iter())
            .map(|(user, password)| ("authorization".into(), basic(user, password)));
        let mut secrets: Vec<_> = address.credentials.iter().map(|it| it.1.clone()).collect();
        let in_query = address.query.iter().filter_map(|pair| pair.split_once('='));
        secrets.extend(in_query.flat_map(|(_, value)| [value.to_owned(), decoded(value)]));
        let mut headers = HeaderMap::new();
        for (name, value) in login.chain(connection.headers.iter().cloned()) {
            let header = (HeaderName::try_from(name).ok()).zip(HeaderValue::try_from(&value).ok());
            let (name, checked) =
                header.context("a header's name or value has a character that HTTP forbids")?;
            headers.insert(name, checked);
            secrets.extend(value.split(' ').next_back().map(str::to_owned));
        }
        let (variable, proxy) = proxy(address)?.unzip();
        if let Some((user, password)) = proxy
            .as_ref()
            .and_then(|it| it.username().zip(it.password()))
        {
            secrets.extend([password.into(), basic(user, password).replace("Basic ", "")]);
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));

        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the builds and the headers to a server that nobody named.
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("gprof/", env!("CARGO_PKG_VERSION"), " (Rust)"))
            .tls_config(tls(connection)?)
            .proxy(proxy);
        Ok(Self {
            agent: config.build().new_agent(),
            url,
            headers,
            gzip: connection.gzip,
            longest_answer,
            secrets,
            proxy: variable,
        })
    }

    /// Fails only where no whole answer came.
    pub fn post(
        &self,
        content_type: &str,
        body: &[u8],
        deadline: Instant,
    ) -> Result<Answer, Failure> {
        let limit = deadline.saturating_duration_since(Instant::now());
        (self.exchange(content_type, body, limit)).map_err(|error| self.unanswered(error))
    }

    fn exchange(
        &self,
        content_type: &str,
        body: &[u8],
        limit: Duration,
    ) -> Result<Answer, ureq::Error> {
        let mut request = self.agent.post(&self.url).content_type(content_type);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let request = request.config().timeout_global(Some(limit)).build();
        let mut response = match self.gzip {
            false => request.send(body)?,
            true => {
                let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
                packed.write_all(body)?;
                let request = request.header(header::CONTENT_ENCODING, "gzip");
                request.send(packed.finish()?)?
            }
        };
        let mut body = Vec::new();
        (response
            .body_mut()
            .as_reader()
            .take(self.longest_answer + 1))
        .read_to_end(&mut body)?;
        if body.len() as u64 > self.longest_answer {
            return Err(ureq::Error::BodyExceedsLimit(self.longest_answer));
        }
        let text = |name| response.headers().get(name)?.to_str().ok();
        Ok(Answer {
            status: response.status(),
            content_type: text(header::CONTENT_TYPE).unwrap_or("").to_lowercase(),
            retry_after: text(header::RETRY_AFTER).and_then(retry_after),
            body,
        })
    }

    fn unanswered(&self, error: ureq::Error) -> Failure {
        use ureq::Error::*;
        let tls = match &error {
            Rustls(tls) => Some(tls),
            Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
            _ => None,
        };
        let (remedy, what) = match (&error, tls) {
            (_, Some(tls @ rustls::Error::InvalidCertificate(_))) => (
                Remedy::Repair,
                format!("{tls}; if it is from your own authority, name that in SSL_CERT_FILE"),
            ),
            (_, Some(tls)) => (Remedy::Repair, format!("TLS failed: {tls}")),
            (Timeout(_), _) => (Remedy::Wait(None), "no answer came in time".into()),
            (Io(error), _) => (
                Remedy::Wait(None),
                format!("the connection failed: {error}"),
            ),
            (HostNotFound | ConnectionFailed, _) => (Remedy::Wait(None), error.to_string()),
            // The server may have taken the request, so it must not go again unasked.
            (BodyExceedsLimit(bytes), _) => (
                Remedy::None,
                format!("the answer is larger than {} MiB", bytes >> 20),
            ),
            (Protocol(_), _) => (
                Remedy::Repair,
                "the answer is not HTTP; check the port".into(),
            ),
            _ => (Remedy::Repair, error.to_string()),
        };
        let through = (self.proxy.iter()).map(|name| format!(" (through the proxy in {name})"));
        Failure::new(remedy, self.quote(&what) + &through.collect::<String>())
    }

    /// An answer's status, and the server's `explanation` of it.
    pub fn refusal(&self, answer: &Answer, remedy: Remedy, explanation: &str) -> Failure {
        let mut message = format!("the server answered {}", answer.status);
        if !explanation.trim().is_empty() && !answer.is_page() {
            message += &format!(": {}", self.quote(explanation));
        }
        match (answer.status.as_u16(), remedy) {
            (300..=399, _) => message += "; gprof follows no redirect, so give the final URL",
            (401 | 403 | 407, _) => message += "; check the credentials",
            (_, Remedy::Wait(Some(wait))) => {
                message += &format!("; it asks for {} s", wait.as_secs())
            }
            _ => {}
        }
        Failure::new(remedy, message)
    }

    /// Text from outside as one short line, without credentials.
    pub fn quote(&self, text: &str) -> String {
        let hide = |text: String, secret: &String| text.replace(secret, "***");
        let text = self.secrets.iter().fold(text.to_owned(), hide);
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let shown = line.chars().filter(|c| !c.is_control());
        shown.take(LONGEST_QUOTE).collect()
    }
}

impl Answer {
    /// The statuses that OTLP has a client retry. A proxy before ClickHouse uses the same.
    pub fn remedy(&self) -> Remedy {
        match self.status.as_u16() {
            429 | 502..=504 => Remedy::Wait(self.retry_after),
            413 => Remedy::None,
            _ => Remedy::Repair,
        }
    }

    /// As a login page is, which can come with any status.
    pub fn is_page(&self) -> bool {
        self.content_type.starts_with("text/html")
    }
}

fn basic(user: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{user}:{password}"))
    )
}

/// Seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        Duration::try_from(date.duration_since(jiff::Timestamp::now())).ok()
    };
    let seconds = text.trim().parse::<u32>().ok();
    (seconds.map(|seconds| Duration::from_secs(seconds.into()))).or_else(until_date)
}

/// As curl chooses it. ureq alone would use `HTTPS_PROXY` for HTTP, and bypass an invalid proxy.
fn proxy(address: &Address) -> Result<Option<(String, Proxy)>> {
    let scheme = address.origin.split(':').next().unwrap_or_default();
    let mut set = [format!("{scheme}_proxy"), "all_proxy".into()]
        .into_iter()
        .flat_map(|name| [name.clone(), name.to_uppercase()])
        .filter_map(|name| Some((env::var(&name).ok().filter(|url| !url.is_empty())?, name)));
    let uri: Uri = address.origin.parse()?;
    let is_exempt = Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(&uri));
    let Some((url, name)) = set.next().filter(|_| !is_exempt) else {
        return Ok(None);
    };
    let proxy = Proxy::new(&url)
        .ok()
        .filter(|_| !url.to_lowercase().starts_with("socks"));
    let proxy =
        proxy.with_context(|| format!("{name} is not the URL of an HTTP or HTTPS proxy"))?;
    Ok(Some((name, proxy)))
}

fn tls(connection: &Connection) -> Result<TlsConfig> {
    #[allow(
        deprecated,
        reason = "the other provider needs CMake and NASM to build for Windows"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let for_ureq = |chain: &[CertificateDer]| -> Vec<_> {
        let one = |der: &CertificateDer| Certificate::from_der(der).to_owned();
        chain.iter().map(one).collect()
    };
    let roots = match &connection.authorities {
        Some(path) => RootCerts::new_with_certs(&for_ureq(&certificates(path)?)),
        None => RootCerts::PlatformVerifier,
    };
    let identity = connection.identity.as_ref().map(|(chain, path)| {
        let (chain, pem) = (certificates(chain)?, read(path)?);
        let wrong = || {
            anyhow!(
                "{} is not the certificate's private key in PEM",
                path.display()
            )
        };
        // ureq panics at a key that does not fit.
        let key = PrivateKeyDer::from_pem_slice(&pem).map_err(|_| wrong())?;
        rustls::sign::CertifiedKey::from_der(chain.clone(), key, &provider).map_err(|_| wrong())?;
        let key = PrivateKey::from_pem(&pem).map_err(|_| wrong())?;
        anyhow::Ok(ClientCert::new_with_certs(&for_ureq(&chain), key))
    });
    let builder = TlsConfig::builder()
        .root_certs(roots)
        .client_cert(identity.transpose()?);
    Ok(builder.unversioned_rustls_crypto_provider(provider).build())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    let all = all.unwrap_or_default();
    ensure!(
        !all.is_empty(),
        "{} holds no certificate in PEM",
        path.display()
    );
    Ok(all)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("can't read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_given_in_seconds_or_as_a_date() {
        assert_eq!(retry_after("7"), Some(Duration::from_secs(7)));
        assert!(
            retry_after("Fri, 01 Jan 2100 00:00:00 GMT")
                .unwrap()
                .as_secs()
                > 1 << 30
        );
        for useless in ["Thu, 01 Jan 2015 00:00:00 GMT", "-1", "soon", ""] {
            assert_eq!(retry_after(useless), None);
        }
    }
}
