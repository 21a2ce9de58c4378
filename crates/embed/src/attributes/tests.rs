use pairlink_graph::{
    GraphBuilder, NodeId,
    attributes::{Attribute, AttributeValues, Location, VectorColumn},
};
use rand::RngExt;

use super::*;

const FIRST: NodeId = NodeId(0);
const SECOND: NodeId = NodeId(1);

fn encode(values: AttributeValues) -> EncodedColumn {
    let node_count = values.len() + 1;
    EncodedColumn::new(&Attribute::new("x", values), node_count)
}

#[test]
fn text_similarity_is_the_cosine_of_hand_computed_tf_idf() {
    let texts = ["Protein folding, protein sequences", "PROTEINS", "folding", "sequence", "sequence"];
    let column = encode(AttributeValues::Text(texts.into_iter().collect()));
    let compute_idf = |frequency: f32| 0.5 + (5.0 / frequency).ln();
    let weights = [(1.0 + 2f32.ln()) * compute_idf(2.0), compute_idf(2.0), compute_idf(3.0)];
    let expected = weights[0] / weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
    assert!((column.create_query(FIRST).compute_similarity(SECOND) - expected).abs() < 1e-6);
    assert_eq!(column.describe_similarity(SECOND, FIRST).unwrap(), "both mention PROTEINS");
    assert_eq!(column.describe_similarity(SECOND, NodeId(2)), None);
}

#[test]
fn distance_matches_known_great_circles_across_the_antimeridian() {
    let points = [(51.4706, -0.4619), (40.6398, -73.7789), (0.0, 179.5), (0.0, -179.5)];
    let column = encode(AttributeValues::Location(
        points.map(|(latitude, longitude)| Some(Location { latitude, longitude })).into(),
    ));
    // Heathrow to Kennedy on a sphere, and one degree of the equator.
    assert!((column.compute_distance(FIRST, SECOND).unwrap() - 5540.0).abs() < 2.0);
    assert_eq!(column.describe_similarity(NodeId(2), NodeId(3)).unwrap(), "111 km apart");
    assert_eq!(column.compute_distance(FIRST, NodeId(4)), None);
}

#[test]
fn every_type_has_symmetric_similarities_unit_terms_and_neutral_missing_values() {
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut sample = |bound: u32| Vec::from_iter((0..60).map(|_| rng.random_range(0..bound)));
    let mut vectors = VectorColumn::new(3);
    sample(1000).iter().for_each(|&x| vectors.push(Some(&[x as f32 * 1e30, (x % 7) as f32, 1.0])).unwrap());
    let all_values = [
        AttributeValues::Number(sample(20).iter().map(|&x| Some(f64::from(x) * 1e300)).collect()),
        AttributeValues::Date(sample(20).iter().map(|&x| Some(i64::from(x))).collect()),
        AttributeValues::Category(sample(5).iter().map(|x| [x.to_string()]).collect()),
        AttributeValues::Tags(sample(12).iter().map(|x| [format!("a{}", x % 3), format!("b{}", x % 4)]).collect()),
        AttributeValues::Text(sample(12).iter().map(|x| format!("é{} b{}", x % 3, x % 4)).collect()),
        AttributeValues::Location(
            sample(80).iter().map(|&x| Some(Location { latitude: x as f32, longitude: 0.0 })).collect(),
        ),
        AttributeValues::Vector(vectors),
    ];
    for column in all_values.map(encode) {
        let missing = NodeId(60);
        column.for_each_term(missing, |_, _| panic!("a missing value has a term"));
        for node in (0..60).map(NodeId) {
            let mut squared_norm = 0.0;
            column.for_each_term(node, |term, value| {
                assert!((term as usize) < column.term_count());
                squared_norm += value * value;
            });
            let compare = |first, second| column.create_query(first).compute_similarity(second);
            assert!((squared_norm - 1.0).abs() < 1e-4 && (compare(node, node) - 1.0).abs() < 1e-4, "{column:?}");
            assert!((compare(node, FIRST) - compare(FIRST, node)).abs() < 1e-4);
            assert_eq!([compare(node, missing), compare(missing, node)], [0.0; 2]);
        }
    }
}

#[test]
fn selection_retains_homophily_heterophily_and_degree_but_not_noise() {
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut builder = GraphBuilder::new();
    let nodes = Vec::from_iter((0..1200).map(|index| builder.add_node(index)));
    // Edges stay within `index % 5`, join different parities, and favour every third node.
    for _ in 0..200_000 {
        let [source, target] = [0; 2].map(|_| rng.random_range(0..nodes.len()));
        let probability = [source, target].map(|index| if index % 3 == 0 { 0.5 } else { 0.15 }).iter().product();
        if source % 5 == target % 5 && source % 2 != target % 2 && rng.random_bool(probability) {
            builder.add_edge(nodes[source], nodes[target]).unwrap();
        }
    }
    let create_column = |name, modulus: usize| {
        Attribute::new(
            name,
            AttributeValues::Category((0..1200).map(|index| [(index % modulus).to_string()]).collect()),
        )
    };
    let columns = [("club", 5), ("side", 2), ("activity", 3), ("noise", 7), ("id", 1200)];
    let graph = builder.build().with_attributes(columns.map(|(name, modulus)| create_column(name, modulus))).unwrap();
    let selection = select_columns(&TrainSet::new(&graph));
    let mut names =
        Vec::from_iter(selection.iter().map(|entry| (entry.column.attribute().name(), entry.favours_similar)));
    names.sort_unstable();
    assert_eq!(names, [("activity", false), ("club", true), ("side", true)]);
}
