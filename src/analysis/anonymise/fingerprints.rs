//! Fingerprints whose names and hashes are keyed, so that only the key's owners can compare them.

use super::Aliases;
use crate::model::fingerprint::{Fingerprints, Text};
use foldhash::HashMap;

fn alias(aliases: &mut Aliases, kind: Text, text: &str) -> String {
    match kind {
        Text::Task => aliases.task(text),
        Text::Property => aliases.word(text),
        Text::Path => aliases.path(text),
        Text::Hash if text.is_empty() => String::new(),
        Text::Hash => aliases.digest(&format!("hash {text}"))[..16].to_owned(),
    }
}

pub fn key_mark(aliases: &Aliases) -> String {
    aliases.digest("key mark")[..8].to_owned()
}

pub fn keyed(own: &Fingerprints, aliases: &mut Aliases) -> Fingerprints {
    let copy = own.renamed(&mut |kind, text| alias(aliases, kind, text));
    Fingerprints {
        key_mark: Some(key_mark(aliases)),
        ..copy
    }
}

/// `shared` with the real names and hashes, as far as `own` has them too.
pub fn restored(shared: &Fingerprints, own: &Fingerprints, aliases: &mut Aliases) -> Fingerprints {
    let mut real = HashMap::default();
    own.renamed(&mut |kind, text| {
        real.insert((kind, alias(aliases, kind, text)), text.to_owned());
        String::new()
    });
    let names: HashMap<_, _> = aliases
        .given
        .iter()
        .map(|(alias, name)| (&**alias, &**name))
        .collect();
    shared.renamed(&mut |kind, text| match real.get(&(kind, text.to_owned())) {
        Some(real) => real.clone(),
        // A file that only the archive has can still lie in folders that are known.
        None if kind == Text::Path => {
            let parts = text
                .split('/')
                .map(|part| *names.get(part).unwrap_or(&part));
            parts.collect::<Vec<_>>().join("/")
        }
        None => text.to_owned(),
    })
}
