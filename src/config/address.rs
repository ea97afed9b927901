//! A server's URL, with its credentials set apart so that nothing prints them.

use percent_encoding::percent_decode_str;
use std::fmt;
use std::str::FromStr;

/// Shown without its credentials and its query. It has no `Debug` for the same reason.
#[derive(Clone, PartialEq)]
pub struct Address {
    /// The scheme, the host and the port.
    pub origin: String,
    /// Starts with a slash.
    pub path: String,
    /// Decoded, as are the credentials.
    pub query: Vec<(String, String)>,
    /// The user and the password.
    pub credentials: Option<(String, String)>,
}

impl FromStr for Address {
    /// It quotes nothing, since a misread URL may have its password anywhere.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        if scheme != "http" && scheme != "https" {
            return Err("it must start with http:// or https://");
        }
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if rest.contains(['@', '#']) {
            return Err("write a password's /, ?, # and @ as %2F, %3F, %23 and %40");
        }
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (name, port) = match host.rsplit_once(':') {
            Some(parts) if !host.ends_with(']') => parts,
            _ => (host, "80"),
        };
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let origin = format!("{scheme}://{}", host.to_ascii_lowercase());
        let is_valid = !name.is_empty()
            && port.parse::<u16>().is_ok()
            && format!("{origin}{path}").parse::<ureq::http::Uri>().is_ok();
        if !is_valid {
            return Err("its host, port or path is not valid");
        }
        let pair = |text: &str, separator| {
            let (key, value) = text.split_once(separator).unwrap_or((text, ""));
            (decoded(key), decoded(value))
        };
        Ok(Self {
            origin,
            path: format!("/{}", path.strip_prefix('/').unwrap_or(path)),
            query: (query.split('&').filter(|part| !part.is_empty()))
                .map(|part| pair(part, '='))
                .collect(),
            credentials: (!user.is_empty()).then(|| pair(user, ':')),
        })
    }
}

impl Address {
    /// Removes a parameter from the query.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let at = self.query.iter().position(|(key, _)| key == name)?;
        Some(self.query.remove(at).1)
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
        assert_eq!(address.query, [("x".into(), String::new())]);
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
