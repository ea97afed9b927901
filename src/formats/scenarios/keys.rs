//! Typed access to a HOCON object. It notes each bad value, and knows which keys nobody asked for.

use hocon::HoconValue;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

pub struct Keys<'a> {
    /// The object's own place, as `clean.copy-file`.
    path: String,
    unread: BTreeMap<&'a str, &'a HoconValue>,
    known: Vec<String>,
    problems: &'a RefCell<Vec<String>>,
}

impl<'a> Keys<'a> {
    pub fn new(path: String, object: &'a HoconValue, problems: &'a RefCell<Vec<String>>) -> Self {
        if !object.is_object() {
            let problem = format!("{path}: expected keys in braces");
            problems.borrow_mut().push(problem);
        }
        let entries = object.as_object().into_iter().flatten();
        Self {
            path,
            // HOCON's null takes back an inherited value.
            unread: (entries.filter(|(_, value)| !value.is_null()))
                .map(|(key, value)| (key.as_str(), value))
                .collect(),
            known: Vec::new(),
            problems,
        }
    }

    pub fn problem(&self, key: &str, what: impl Display) {
        let problem = format!("{}.{key}: {what}", self.path);
        self.problems.borrow_mut().push(problem);
    }

    pub fn take(&mut self, key: &str) -> Option<&'a HoconValue> {
        self.known.push(key.into());
        self.unread.remove(key)
    }

    pub fn value<T: FromStr<Err: Display>>(&mut self, key: &str) -> Option<T> {
        let Some(text) = text(self.take(key)?) else {
            self.problem(key, "expected one value");
            return None;
        };
        let refuse = |why| self.problem(key, format_args!("can't be `{text}`: {why}"));
        text.parse().map_err(refuse).ok()
    }

    pub fn required(&mut self, key: &str) -> String {
        if (self.unread.get(key)).is_none_or(|value| text(value) == Some("")) {
            self.problem(key, "is missing");
        }
        self.value(key).unwrap_or_default()
    }

    pub fn count(&mut self, key: &str) -> Option<u16> {
        let text: String = self.value(key)?;
        let why = "expected a whole number from 0 to 65535";
        let refuse = |_| self.problem(key, format_args!("can't be `{text}`: {why}"));
        text.parse().map_err(refuse).ok()
    }

    pub fn flag(&mut self, key: &str) -> bool {
        match self.value::<String>(key).as_deref() {
            Some("true" | "yes" | "on") => return true,
            Some("false" | "no" | "off") | None => {}
            Some(_) => self.problem(key, "expected true or false"),
        }
        false
    }

    pub fn list(&mut self, key: &str) -> Vec<String> {
        let items = self.take(key).map_or(Some(Vec::new()), list);
        items.unwrap_or_else(|| {
            self.problem(key, "expected a value or a list of values");
            Vec::new()
        })
    }

    pub fn object(&mut self, key: &str) -> Option<Self> {
        let value = self.take(key)?;
        Some(self.child(key, value))
    }

    /// One object, or a list of them.
    pub fn objects(&mut self, key: &str) -> Vec<Self> {
        let items = self.take(key).map_or(&[][..], one_or_many);
        items.iter().map(|item| self.child(key, item)).collect()
    }

    /// A list whose items may be either.
    pub fn values_and_objects(&mut self, key: &str) -> (Vec<String>, Vec<Self>) {
        let items = self.take(key).map_or(&[][..], one_or_many).iter();
        let values = items
            .clone()
            .filter_map(text)
            .filter(|text| !text.is_empty());
        let objects = items.filter(|item| text(item).is_none());
        (
            values.map(Into::into).collect(),
            objects.map(|item| self.child(key, item)).collect(),
        )
    }

    /// An object's values by their dotted names: HOCON nests a name with dots unless it is quoted.
    pub fn properties(&mut self, key: &str) -> BTreeMap<String, String> {
        let mut found = BTreeMap::new();
        let Some(mut object) = self.object(key) else {
            return found;
        };
        for (name, value) in object.unread.clone() {
            if value.is_object() {
                let inner = object.properties(name).into_iter();
                found.extend(inner.map(|(rest, value)| (format!("{name}.{rest}"), value)));
            } else {
                found.extend(object.value(name).map(|value| (name.to_owned(), value)));
            }
        }
        found
    }

    /// Refuses the keys that are left.
    pub fn finish(self) {
        for key in self.unread.keys() {
            let distance = |known: &&String| strsim::damerau_levenshtein(key, known);
            let nearest = self.known.iter().min_by_key(distance);
            match nearest.filter(|known| distance(known) <= 3) {
                Some(known) => self.problem(key, format_args!("unknown key; is it `{known}`?")),
                None => self.problem(key, "unknown key"),
            }
        }
    }

    fn child(&self, key: &str, value: &'a HoconValue) -> Self {
        Self::new(format!("{}.{key}", self.path), value, self.problems)
    }
}

/// A lone value stands for a list of one, and an empty one for none.
pub fn list(value: &HoconValue) -> Option<Vec<String>> {
    if text(value) == Some("") {
        return Some(Vec::new());
    }
    let items = one_or_many(value).iter();
    items.map(|item| text(item).map(String::from)).collect()
}

fn one_or_many(value: &HoconValue) -> &[HoconValue] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

/// A number stays as it was written, so version 8.10 is not 8.1.
fn text(value: &HoconValue) -> Option<&str> {
    match value {
        HoconValue::Scalar(scalar) if !value.is_null() => Some(&scalar.raw),
        _ => None,
    }
}
