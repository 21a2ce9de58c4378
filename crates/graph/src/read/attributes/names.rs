//! What the names of node columns indicate.

/// Splits a name such as `zipCode` or `zip_code` into its words, in lower case.
pub(super) fn split_words(name: &str) -> Vec<String> {
    let mut text = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        text.extend((follows_lower_case && character.is_uppercase()).then_some(' '));
        text.push(character);
        follows_lower_case = character.is_lowercase();
    }
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Returns the indices of the `names` that are the position, size or colour of a node in a graph editor. In a table,
/// as opposed to a graph file, these names have other meanings unless they all occur.
pub(super) fn find_drawing_properties(names: &[&str], is_graph_file: bool) -> Vec<usize> {
    const PROPERTIES: &[&str] = &["x", "y", "z", "size", "r", "g", "b", "a", "alpha", "color", "colour", "shape"];
    let keys = Vec::from_iter(names.iter().map(|name| split_words(name)));
    let has_all = |properties: &[&str]| properties.iter().all(|&property| keys.iter().any(|key| *key == [property]));
    let has_position = has_all(&["x", "y"]);
    let has_channels = has_all(&["r", "g", "b"]);
    let has_colour = has_channels || has_all(&["color"]) || has_all(&["colour"]);
    let is_drawing =
        if is_graph_file { has_position || has_channels } else { has_position && has_colour && has_all(&["size"]) };
    let is_drawing_property = |key: &[String]| match key {
        [property] if is_drawing && PROPERTIES.contains(&&**property) => true,
        [prefix, ..] => is_graph_file && ["graphics", "viz"].contains(&&**prefix),
        [] => false,
    };
    (0..keys.len()).filter(|&index| is_drawing_property(&keys[index])).collect()
}
