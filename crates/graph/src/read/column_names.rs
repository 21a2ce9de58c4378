//! Conventional column names, in the form that [`normalise`] returns. Earlier names in a list take precedence.

const ENDPOINT_NAMES: &[(&str, &str)] = &[
    ("source", "target"),
    ("startid", "endid"),
    ("sourceid", "targetid"),
    ("sourcenode", "targetnode"),
    ("subject", "object"),
    ("subjectid", "objectid"),
    ("head", "tail"),
    ("headid", "tailid"),
    ("from", "to"),
    ("fromid", "toid"),
    ("fromnode", "tonode"),
    ("fromnodeid", "tonodeid"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("srcid", "dstid"),
    ("source", "destination"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
    ("vertex1", "vertex2"),
    ("entity1", "entity2"),
    ("protein1", "protein2"),
    ("gene1", "gene2"),
    ("interactora", "interactorb"),
    ("startnode", "endnode"),
    ("sourcename", "targetname"),
];

/// Endpoint names that imply a direction.
const DIRECTED_ENDPOINT_NAMES: &[(&str, &str)] = &[
    ("follower", "followee"),
    ("follower", "followed"),
    ("follower", "following"),
    ("follower", "leader"),
    ("citing", "cited"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("caller", "callee"),
    ("payer", "payee"),
    ("rater", "ratee"),
    ("trustor", "trustee"),
    ("truster", "trustee"),
    ("parent", "child"),
    ("predator", "prey"),
    ("winner", "loser"),
];

pub(super) const RELATION: &[&str] = &[
    "~label",
    "predicate",
    "relation",
    "relationship",
    "relationtype",
    "relationshiptype",
    "reltype",
    "rel",
    "metaedge",
    "edgetype",
    "etype",
    "interaction",
    "relationid",
    "type",
];
pub(super) const WEIGHT: &[&str] = &["weight", "weights", "edgeweight", "count"];
pub(super) const RATING: &[&str] = &["rating", "ratings", "stars", "userrating", "bookrating"];
pub(super) const SIGN: &str = "sign";
pub(super) const TIME: &[&str] =
    &["timestamp", "datetime", "date", "time", "unixtime", "ts", "createdat", "created", "year"];
pub(super) const LABEL: &[&str] = &["label", "islink", "isedge", "y"];
pub(super) const CLASS: &[&str] = &["class", "classes", "category"];
pub(super) const DIRECTION: &[&str] = &["direction", "directed", "type"];
/// The names of columns that number the rows, or that Neo4j ignores.
pub(super) const ROW_ID: &[&str] = &["", "id", "index", "unnamed", "unnamed0", "edgeid", "row", "~ignore"];

pub(super) const NODE_ID: &[&str] = &["id", "nodeid", "node", "identifier", "key", "vertex"];
pub(super) const NODE_TYPE: &[&str] = &["~label", "labels", "labelv", "nodetype", "type", "kind", "category", "ntype"];
pub(super) const NODE_NAME: &[&str] = &["displayname", "name", "nodename", "label", "title", "desc", "description"];

/// Entity types. Columns whose types are in one group probably share an id space.
const ENTITY_GROUPS: &[&[&str]] = &[
    &[
        "user",
        "person",
        "friend",
        "follower",
        "followee",
        "customer",
        "client",
        "member",
        "employee",
        "manager",
        "supervisor",
        "account",
        "reader",
        "reviewer",
        "visitor",
        "shopper",
        "listener",
        "viewer",
        "player",
        "uid",
    ],
    &["author", "coauthor"],
    &["item", "product", "asin", "sku", "iid"],
    &["movie", "film"],
    &["paper", "article", "document", "publication", "citing", "cited"],
    &["drug", "compound", "chemical"],
    &["gene", "protein"],
    &["conf", "conference", "venue"],
    &["book", "isbn"],
    &["song", "track"],
    &["business", "restaurant", "shop", "store"],
    &["company", "firm", "organization", "organisation"],
    &["location", "poi"],
    &["repo", "repository"],
    &["parent", "child"],
];

/// Entity types that have no synonym in [`ENTITY_GROUPS`].
const OTHER_ENTITIES: &[&str] = &[
    "actor",
    "album",
    "anime",
    "app",
    "artist",
    "course",
    "disease",
    "doctor",
    "game",
    "genre",
    "group",
    "hotel",
    "ingredient",
    "invoice",
    "job",
    "joke",
    "keyword",
    "news",
    "order",
    "page",
    "pathway",
    "patient",
    "plant",
    "playlist",
    "pollinator",
    "post",
    "project",
    "question",
    "recipe",
    "session",
    "skill",
    "student",
    "symptom",
    "tag",
    "team",
    "term",
    "topic",
    "video",
];

/// Converts a column name to lower case, and removes punctuation and the annotations of Neo4j and Neptune. An
/// annotation such as `:START_ID` replaces the whole name.
pub(super) fn normalise(name: &str) -> String {
    let name = name.to_lowercase();
    let (base_name, annotation) = name.split_once(':').unwrap_or((&name, ""));
    let annotation = annotation.split('(').next().unwrap_or_default();
    let significant_part = match (base_name, annotation) {
        ("~label", _) | (_, "label") => return "~label".into(),
        (_, "ignore") => return "~ignore".into(),
        (_, "start_id" | "end_id" | "id" | "type") | ("", _) => annotation,
        _ => base_name.split(['(', '[']).next().unwrap_or_default(),
    };
    significant_part.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// Returns the id space of a Neo4j column: `Person` for `:START_ID(Person)` or `:ID(Person)`.
pub(super) fn parse_id_space(name: &str) -> Option<&str> {
    let (prefix, space) = name.strip_suffix(')')?.split_once('(')?;
    (prefix.contains(':') && prefix.to_lowercase().ends_with("id")).then_some(space)
}

pub(super) fn find_endpoint_columns(keys: &[String]) -> Option<(usize, usize)> {
    let find_column = |name: &str| keys.iter().position(|key| key == name);
    let conventional_columns =
        ENDPOINT_NAMES.iter().find_map(|(source, target)| find_column(source).zip(find_column(target)));
    conventional_columns.or_else(|| find_directed_endpoint_columns(keys))
}

/// Returns the columns of a pair of names that implies a direction, such as `follower_id` and `followee_id`.
pub(super) fn find_directed_endpoint_columns(keys: &[String]) -> Option<(usize, usize)> {
    let find_column = |name: &str| {
        keys.iter().position(|key| {
            key.strip_prefix(name)
                .is_some_and(|suffix| ["", "id", "name", "paper", "paperid", "user", "userid"].contains(&suffix))
        })
    };
    DIRECTED_ENDPOINT_NAMES.iter().find_map(|(source, target)| find_column(source).zip(find_column(target)))
}

/// Returns the names that a column of the `attribute` of the nodes in the column `key` may have. For `node1`, they
/// include `node1type` and `type1`.
pub(super) fn list_attribute_names(key: &str, attribute: &str) -> [String; 3] {
    let stem = key.strip_suffix("id").or(key.strip_suffix("name")).filter(|stem| !stem.is_empty()).unwrap_or(key);
    let number = stem.trim_start_matches(|character: char| !character.is_ascii_digit());
    [
        format!("{stem}{attribute}"),
        format!("{key}{attribute}"),
        format!("{attribute}{}", if number.is_empty() { stem } else { number }),
    ]
}

/// Returns whether the names only number the columns, as pandas, R, Polars and Spark do for a table without a header.
pub(super) fn are_positional(keys: &[String]) -> bool {
    let keys = if keys.first().is_some_and(|key| ROW_ID.contains(&key.as_str())) { &keys[1..] } else { keys };
    let has_numbering = |prefix: &str, first_number: usize| {
        keys.iter()
            .zip(first_number..)
            .all(|(key, number)| key.strip_prefix(prefix).is_some_and(|suffix| suffix.parse() == Ok(number)))
    };
    keys.len() > 1
        && ["", "v", "x", "c", "col", "column"]
            .iter()
            .any(|prefix| has_numbering(prefix, 0) || has_numbering(prefix, 1))
}

/// Returns whether two names are the symbols of an edge's endpoints. They are not evidence of a header, because nodes
/// are also named by letters.
pub(super) fn are_vertex_symbols(source: &str, target: &str) -> bool {
    [("u", "v"), ("i", "j")].contains(&(source, target))
}

pub(super) fn is_attribute(key: &str) -> bool {
    [WEIGHT, TIME, &["relation", "predicate", "label", "rating", "score"]].iter().any(|names| names.contains(&key))
}

pub(super) fn is_node_column(key: &str) -> bool {
    [NODE_ID, NODE_TYPE, NODE_NAME].iter().any(|names| names.contains(&key))
}

/// Splits a column name into lower-case words, without those that only mark an id or an endpoint: `fromUserId`,
/// `user_2` and `userid` all give `user`.
fn extract_stem(name: &str) -> String {
    const MARKERS: &[&str] = &[
        "id", "ids", "idx", "index", "name", "key", "code", "no", "number", "a", "b", "x", "y", "from", "to", "source",
        "target", "src", "dst", "start", "end", "first", "second", "left", "right", "other",
    ];
    let mut words = String::new();
    let mut is_after_lower_case = false;
    for character in name.split(':').next().unwrap_or(name).chars() {
        if !character.is_alphabetic() || character.is_uppercase() && is_after_lower_case {
            words.push(' ');
        }
        words.extend(character.to_lowercase().filter(|letter| letter.is_alphabetic()));
        is_after_lower_case = character.is_lowercase();
    }
    words.split(' ').filter(|word| !MARKERS.contains(word)).collect()
}

/// Returns a number that identifies the entity group of a column name such as `userId` or `drug_1`.
fn find_entity_group(name: &str) -> Option<usize> {
    let stem = extract_stem(name);
    let is_match = |entity: &&str| {
        stem.strip_prefix(*entity).is_some_and(|suffix| ["", "s", "id", "name", "a", "b"].contains(&suffix))
    };
    ENTITY_GROUPS.iter().copied().chain(OTHER_ENTITIES.chunks(1)).position(|group| group.iter().any(is_match))
}

pub(super) fn is_entity(name: &str) -> bool {
    find_entity_group(name).is_some()
}

/// Returns whether two column names denote the same kind of node, or `None` if the names do not tell.
pub(super) fn compare_kinds(left: &str, right: &str) -> Option<bool> {
    match (find_entity_group(left), find_entity_group(right)) {
        (Some(left_group), Some(right_group)) => Some(left_group == right_group),
        _ => {
            let [left, right] = [left, right].map(extract_stem);
            let qualifies = |longer: &str, shorter: &str| !shorter.is_empty() && longer.ends_with(shorter);
            (left == right || qualifies(&left, &right) || qualifies(&right, &left)).then_some(true)
        }
    }
}

/// Returns whether the raw column name `name` suggests node ids.
pub(super) fn suggests_nodes(name: &str) -> bool {
    is_entity(name) || ["_id", " id", "Id", "_ID", " ID", "_name"].iter().any(|suffix| name.ends_with(suffix))
}
