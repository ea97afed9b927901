//! A server's URL, with its credentials set apart so that nothing prints them.

use percent_encoding::percent_decode_str;
use std::fmt;
use std::str::FromStr;
use url::{Position, Url};

/// Shown without its credentials and its query. It has no `Debug` for the same reason.
#[derive(Clone, PartialEq)]
pub struct Address {
    /// The scheme, the host and the port.
    pub origin: String,
    /// Starts with a slash.
    pub path: String,
    /// Each `KEY=VALUE`, as it is sent.
    pub query: Vec<String>,
    /// The user and the password, decoded.
    pub credentials: Option<(String, String)>,
}

impl FromStr for Address {
    /// It quotes nothing, since a misread URL may have its password anywhere.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let scheme = text.trim().split_once("://").unwrap_or_default().0;
        if !["http", "https"].contains(&&*scheme.to_ascii_lowercase()) {
            return Err("it must start with http:// or https://");
        }
        let url = Url::parse(text)
            .ok()
            .filter(|url| !url[Position::BeforePath..].contains(['@', '#']));
        let url = url.ok_or(
            "check its host and port, and write a password's /, \\, ?, # and @ as %2F, %5C, %3F, %23 and %40",
        )?;
        let mut origin = url.origin().ascii_serialization();
        // A default port stays if it is given, since an outbox is named by its server's address.
        let (host, port) = (
            url.host_str().unwrap_or_default(),
            url.port_or_known_default().unwrap_or_default(),
        );
        if url.port().is_none() && text.to_lowercase().contains(&format!("{host}:{port}")) {
            origin += &format!(":{port}");
        }
        let query = url.query().unwrap_or_default().split('&');
        let login = (
            decoded(url.username()),
            decoded(url.password().unwrap_or_default()),
        );
        Ok(Self {
            origin,
            path: url.path().into(),
            query: query
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect(),
            credentials: (login != Default::default()).then_some(login),
        })
    }
}

impl Address {
    /// Removes a parameter from the query, and decodes it.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let at = (self.query.iter()).position(|pair| pair.split('=').next() == Some(name))?;
        Some(decoded(self.query.remove(at).split_once('=')?.1))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.path.trim_end_matches('/'))
    }
}

pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn a_url_is_taken_apart() {
        let mut address: Address = " HTTPS://me:p%2Fw@d@[::1]:8443/ch/?database=a%20b&x\n"
            .parse()
            .unwrap();
        assert_eq!(address.to_string(), "https://[::1]:8443/ch");
        assert_eq!(address.credentials, Some(("me".into(), "p/w@d".into())));
        assert_eq!(address.take("database").unwrap(), "a b");
        assert_eq!(address.query, ["x"]);
        for url in ["https://db:443/ch", "https://db/ch"] {
            assert_eq!(url.parse::<Address>().unwrap().to_string(), url);
        }
        for bad in [
            "",
            "db:8123",
            "ftp://db",
            "http://",
            "http://db:x",
            "http://a b",
        ] {
            assert!(bad.parse::<Address>().is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_part_of_a_password_is_shown(password in "[0-9]{0,2}[Z/?#@:%é \\[\\]]{0,8}") {
            if let Ok(address) = format!("http://me:{password}@db:1/a").parse::<Address>() {
                prop_assert_eq!(address.to_string(), "http://db:1/a");
            }
        }
    }
}
