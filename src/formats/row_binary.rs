//! ClickHouse's RowBinary: little-endian numbers, and strings and arrays after their LEB128 length.

/// The Rust type of a column, or as a tuple, of a row.
pub trait Column: Sized {
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

/// `None` unless the bytes are whole rows of this type.
pub fn read<T: Column>(mut bytes: &[u8]) -> Option<Vec<T>> {
    let mut rows = Vec::new();
    while !bytes.is_empty() {
        rows.push(T::take(&mut bytes)?);
    }
    Some(rows)
}

/// Each element takes a byte or more, so a greater length is a lie.
fn length(bytes: &mut &[u8]) -> Option<usize> {
    let length = prost::decode_length_delimiter(&mut *bytes).ok()?;
    (length <= bytes.len()).then_some(length)
}

impl Column for String {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let length = length(bytes)?;
        Some(String::from_utf8_lossy(bytes.split_off(..length)?).into())
    }
}

impl<T: Column> Column for Vec<T> {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..length(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

/// A `UInt8`.
impl Column for bool {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(*bytes.split_off_first()? != 0)
    }
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl Column for $number {
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (own, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*own))
            }
        }
    )+};
}

numbers!(u32, u64, i64);

macro_rules! tuples {
    ($(($($part:ident),+))+) => {$(
        impl<$($part: Column),+> Column for ($($part,)+) {
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($part::take(bytes)?,)+))
            }
        }
    )+};
}

tuples!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    type Row = (String, Vec<u32>, bool);

    #[test]
    fn only_whole_rows_are_read() {
        let bytes = b"\x02ab\x01\x07\0\0\0\x01";
        assert_eq!(read::<Row>(bytes).unwrap(), [("ab".into(), vec![7], true)]);
        assert!((1..bytes.len()).all(|cut| read::<Row>(&bytes[..cut]).is_none()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_bytes_give_more_than_they_hold(bytes in prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..12)) {
            let rows = read::<Vec<Vec<bool>>>(&bytes).unwrap_or_default();
            prop_assert!(rows.iter().flatten().flatten().count() <= bytes.len());
        }
    }
}
