//! How long a build and its parts may take.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::str::FromStr;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    pub total: Option<Limit>,
    pub phases: BTreeMap<String, Limit>,
    pub owners: BTreeMap<String, Limit>,
    /// By the finding's id.
    pub findings: BTreeMap<String, Limit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Limit {
    /// `90s`
    AtMostMs(f64),
    /// `+2s`
    GrowthMs(f64),
    /// `+5%` or `5%`
    GrowthPercent(f64),
}

impl Limit {
    pub fn is_ceiling(self) -> bool {
        matches!(self, Self::AtMostMs(_))
    }

    /// Reads a bare time as growth too.
    pub fn growth(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(Self::AtMostMs(ms)) => Ok(Self::GrowthMs(ms)),
            Ok(growth) => Ok(growth),
            Err(_) => Err("expected a percentage such as 5%, or a time such as 2s".into()),
        }
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let grows = text.trim().starts_with('+');
        let amount = text.trim().trim_start_matches('+').trim();
        let limit = match amount.strip_suffix('%') {
            Some(number) => (number.trim().parse().ok())
                .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
                .map(Self::GrowthPercent),
            None => (amount.parse::<jiff::SignedDuration>().ok())
                .filter(|time| !time.is_negative())
                .map(|time| time.as_millis_f64())
                .map(if grows {
                    Self::GrowthMs
                } else {
                    Self::AtMostMs
                }),
        };
        limit.ok_or_else(|| {
            format!(
                r#"`{text}` is no budget; write "90s" for a ceiling, "+2s" or "+5%" for growth"#
            )
        })
    }
}

impl TryFrom<String> for Limit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_needs_its_unit() {
        assert_eq!("1m 30s".parse(), Ok(Limit::AtMostMs(90_000.0)));
        assert_eq!(" +1.5 s".parse(), Ok(Limit::GrowthMs(1_500.0)));
        assert_eq!("5 %".parse(), Ok(Limit::GrowthPercent(5.0)));
        assert_eq!(Limit::growth("200ms"), Ok(Limit::GrowthMs(200.0)));
        for bad in ["5", "", "-2s", "-1%", "NaN%", "fast"] {
            assert!(bad.parse::<Limit>().is_err(), "{bad}");
        }
    }
}
