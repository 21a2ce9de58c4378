//! The properties that a graph format attaches to its nodes.

use std::sync::Arc;

/// One property of a node, as raw text. A node has at most one for each key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct NodeProperty {
    /// The node's name, as in the rows.
    pub node: String,
    /// The property's name. In RDF, it is the local name of the predicate.
    pub key: Arc<str>,
    /// The value. A list is its items joined by `|`.
    pub value: String,
}

/// Appends `item` to the list `value`.
pub(super) fn append_item(value: &mut String, item: &str) {
    if !value.is_empty() {
        value.push('|');
    }
    value.push_str(item);
}

#[cfg(test)]
mod tests {
    use crate::read::{ReadOptions, format, records::Record, table::Content};

    /// Returns each property of the graph in `text` as `node key=value`.
    fn read_properties(text: &str) -> Vec<String> {
        let mut table = format::open(Box::new(text.as_bytes()), "", Content::Edges, &ReadOptions::default()).unwrap();
        while table.next(&mut Record::default()).unwrap() {}
        let properties = table.source.take_node_properties();
        properties.iter().map(|property| format!("{} {}={}", property.node, property.key, property.value)).collect()
    }

    #[test]
    fn gml_properties_exclude_id_label_type_and_graphics() {
        let text = r#"graph [ node [ id 0 label "a" type "x" age 31 tags "p" tags "q" graphics [ x 1 ] ]
            node [ id 1 label "b" home [ city "Oslo" ] ] edge [ source 0 target 1 ] ]"#;
        assert_eq!(read_properties(text), ["a age=31", "a tags=p|q", "b home.city=Oslo"]);
    }

    #[test]
    fn gexf_properties_include_defaults_and_lists() {
        let text = r#"<gexf><graph><attributes class="node">
            <attribute id="0" title="age"><default>7</default></attribute>
            <attribute id="1" title="tags" type="liststring"/></attributes>
            <nodes><node id="a" label="Ann"><attvalues><attvalue for="0" value="31"/>
            <attvalue for="1" value="[p, q]"/></attvalues></node><node id="b"/></nodes>
            <edges><edge source="a" target="b"/></edges></graph></gexf>"#;
        assert_eq!(read_properties(text), ["a age=31", "a tags=p|q", "b age=7"]);
    }

    #[test]
    #[cfg(feature = "formats")]
    fn json_properties_are_keyed_by_node_name() {
        let text = r#"{"nodes": [{"name": "a", "age": 31.50, "tags": ["p", 2]}, {"name": "b", "age": null}],
            "links": [{"source": 0, "target": 1}]}"#;
        assert_eq!(read_properties(text), ["a age=31.50", "a tags=p|2"]);
    }

    #[test]
    #[cfg(feature = "formats")]
    fn rdf_properties_are_literals_under_local_names() {
        let text =
            r#"@prefix : <x:ns#> . :a :knows :b ; :tag "p" ; :label "Ann" ; :age 31 . :b :tag "r" . :a :tag "q" ."#;
        assert_eq!(read_properties(text), ["x:ns#a tag=p|q", "x:ns#a age=31", "x:ns#b tag=r"]);
    }
}
