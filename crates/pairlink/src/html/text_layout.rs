//! Wrapping and truncation of SVG text. Widths are estimates, since SVG cannot measure or wrap text without a script.

/// The total horizontal padding inside a box.
const PADDING: f32 = 14.0;

/// Wraps `text` at spaces to fit `box_width`. Words that do not fit in `max_lines` lines overflow the last line.
pub(super) fn wrap_text(text: &str, box_width: f32, max_lines: usize) -> Vec<String> {
    const SPACE_WIDTH: f32 = 4.0;
    let fits = |line: &str, word: &str| {
        estimate_text_width(line) + estimate_text_width(word) + SPACE_WIDTH <= box_width - PADDING
    };
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        let is_last_line = lines.len() == max_lines;
        match lines.last_mut() {
            Some(line) if is_last_line || fits(line, word) => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Returns `text`, truncated with an ellipsis if it does not fit `box_width`.
pub(super) fn truncate_text(text: &str, box_width: f32) -> String {
    if estimate_text_width(text) <= box_width - PADDING {
        return text.to_owned();
    }
    let mut remaining_width = box_width - PADDING - estimate_char_width('…');
    let prefix = text.chars().take_while(|&character| {
        remaining_width -= estimate_char_width(character);
        remaining_width >= 0.0
    });
    prefix.chain(['…']).collect()
}

fn estimate_text_width(text: &str) -> f32 {
    text.chars().map(estimate_char_width).sum()
}

fn estimate_char_width(character: char) -> f32 {
    match character {
        ' ' | 'i' | 'j' | 'l' | 'f' | 't' | 'r' | '.' | ',' | '-' | '/' => 4.6,
        'm' | 'w' | 'M' | 'W' | '\u{1100}'.. => 13.0,
        _ if character.is_uppercase() => 9.4,
        _ => 7.8,
    }
}
