use std::fmt::Display;

/// Text that is safe for a terminal or a spreadsheet: what would move the cursor, start an escape
/// code or reverse the text around it is spelled as `\u001b`. JSON strings spell it the same way.
///
/// ```
/// assert_eq!(farfield_files::printable("rover\x1b[2J \u{202e}é"), r"rover\u001b[2J \u202eé");
/// ```
pub fn printable(text: impl Display) -> String {
    let mut safe = String::new();
    for character in text.to_string().chars() {
        // Unicode's Bidi_Control, and its line and paragraph separators.
        let steers = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers || character.is_control() {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}
