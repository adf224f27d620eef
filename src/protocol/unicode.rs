//! Repairs JSON whose strings are not valid Unicode. Tables can contain such text, and newer engines send it unchanged.

use std::borrow::Cow;

/// Returns `json` with U+FFFD for each invalid byte sequence, as Node decodes them, and for each escaped lone
/// surrogate.
/// Returns `None` if `json` has neither. Call this only after a parse error, so that valid input has no overhead.
pub fn repair_unicode(json: &[u8]) -> Option<Vec<u8>> {
    let text = String::from_utf8_lossy(json);
    let mut is_changed = matches!(text, Cow::Owned(_));
    let mut json = text.into_owned().into_bytes();
    let mut offset = 0;
    while let Some(distance) = json.get(offset..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        offset += distance;
        offset += match (parse_unicode_escape(&json, offset), parse_unicode_escape(&json, offset + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json[offset..offset + 6].copy_from_slice(br"\uFFFD");
                is_changed = true;
                6
            }
            _ => 2,
        };
    }
    is_changed.then_some(json)
}

fn parse_unicode_escape(json: &[u8], offset: usize) -> Option<u16> {
    let digits = json.get(offset..offset + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_invalid_sequences() {
        assert_eq!(repair_unicode(r#"["é \ud83d\ude00 \\ud83d \"#.as_bytes()), None);
        let repaired_json = repair_unicode(b"\"\xe9 \\ud83d\\ud83d\\ude00\\udc00\"").unwrap();
        assert_eq!(serde_json::from_slice::<String>(&repaired_json).unwrap(), "\u{fffd} \u{fffd}😀\u{fffd}");
    }
}
