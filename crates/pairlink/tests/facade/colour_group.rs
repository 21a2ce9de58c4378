//! A feature group of `auto` that is defined in this file alone, and registered by one line.

use std::sync::Arc;

use pairlink::{
    AnyMethod, Predictor, Run,
    auto::{Auto, AutoModel, features::*},
    core::{ModelReader, ModelWriter, Result, TrainSet},
    graph::Graph,
};

use crate::graphs::{
    build_community_graph, compute_auc, enumerate_pairs, fit_on_split, fit_with_defaults, sample_community_edges,
    score_pairs, split_graph,
};

/// Whether the endpoints have the same colour, which is the part of a node's name before a colon.
pub struct ColourGroup<const VERSION: u32 = 1> {
    colour_ids: Vec<u32>,
}

fn list_colours(graph: &Graph) -> impl Iterator<Item = Option<&str>> {
    graph.nodes().map(|node| graph.schema().name(node).split_once(':').map(|(colour, _)| colour))
}

impl<const VERSION: u32> FeatureGroup for ColourGroup<VERSION> {
    const NAME: &'static str = "colours";
    const VERSION: u32 = VERSION;
    /// The sorted colours of the training graph.
    type Settings = Vec<String>;

    fn configure(data: &TrainSet, _: &FeatureConfig) -> Option<Vec<String>> {
        let mut colours = Vec::from_iter(list_colours(data.graph).flatten().map(str::to_owned));
        colours.sort_unstable();
        colours.dedup();
        (!colours.is_empty()).then_some(colours)
    }

    fn column_names(_: &FeatureConfig, _: &Vec<String>) -> ColumnList {
        ColumnList::new().with_pair_columns(FactorLabel::Custom("colours"), ["same_colour"])
    }

    fn build(context: &BuildContext, colours: &Vec<String>) -> Result<Self> {
        let graph = context.shared.graph();
        let find_id = |colour| colours.iter().take_while(|known| Some(known.as_str()) != colour).count() as u32;
        let colour_ids = match context.cache {
            Some(cache) => cache.get("ids", &[graph.node_count()])?,
            None => list_colours(graph).map(find_id).collect(),
        };
        Ok(Self { colour_ids })
    }

    fn append_features(&self, _: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        matrix.append_pair_columns(|row| {
            let [anchor_colour, other_colour] = batch.get_endpoints(row).map(|node| self.colour_ids[node.index()]);
            [f32::from(anchor_colour == other_colour)]
        });
        Ok(())
    }

    fn save(&self, cache: &mut ModelWriter, _: bool) -> Result<()> {
        cache.put_list("ids", &self.colour_ids);
        Ok(())
    }
}

/// Returns a graph whose edges join nodes of the same colour, and are too sparse for paths to reveal the colours.
pub fn create_coloured_graph() -> Graph {
    let add_colour = |name: String| format!("{}:{name}", name[1..].parse::<usize>().unwrap() / 60);
    let edges = sample_community_edges(600, 60, [0.025, 0.0]);
    Graph::from_edges(edges.into_iter().map(|(source, target)| (add_colour(source), add_colour(target)))).unwrap()
}

pub fn create_small_auto() -> Auto {
    Auto { folds: 4, examples: 200, hidden: 16, ..Auto::default() }
}

pub fn save_to_reader(predictor: &Predictor) -> ModelReader {
    ModelReader::from_bytes(predictor.to_bytes(&Run::new(0)).unwrap(), "model").unwrap()
}

/// Reads `file` as a release would whose `auto` is `method`.
pub fn read_with_method(file: &ModelReader, method: Auto) -> Predictor {
    Predictor::read(file, &|_, _| Ok(Arc::new(method.clone())), &Run::new(0)).unwrap()
}

pub fn list_groups(predictor: &Predictor) -> Vec<(&'static str, u32)> {
    predictor.downcast_model::<AutoModel>().unwrap().feature_groups().collect()
}

#[test]
fn registered_group_is_trained_explained_saved_and_loaded() {
    let method = create_small_auto().with_feature_group::<ColourGroup>();

    let split = split_graph(&create_coloured_graph());
    let [predictor, baseline] =
        [method, create_small_auto()].map(|method| fit_on_split(&split, &(Arc::new(method) as Arc<dyn AnyMethod>)));
    let [auc, baseline_auc] = [&predictor, &baseline].map(|predictor| compute_auc(predictor, &split.test));
    assert!(auc > 0.9 && auc > baseline_auc + 0.1, "AUC {auc} with the group, {baseline_auc} without");

    let file = save_to_reader(&predictor);
    assert!(file.section("prepared").section("colours").contains_entry("ids"));
    let error = Predictor::read(&file, &pairlink::registry::method, &Run::new(0)).unwrap_err();
    assert!(error.to_string().contains(r#"custom feature group "colours""#), "{error}");
    let registry = pairlink::Registry::default().with_hook(Auto::with_feature_group::<ColourGroup>);
    let loaded =
        Predictor::read(&file, &|name, settings| registry.create_method(name, settings), &Run::new(0)).unwrap();
    assert_eq!(loaded.migration_note(), None);
    assert_eq!(score_pairs(&loaded, split.test.pairs()), score_pairs(&predictor, split.test.pairs()));
    assert_eq!(loaded.downcast_model::<AutoModel>().unwrap().feature_names().last(), Some("same_colour"));
    let factors = loaded.explain(split.test.positives().next().unwrap(), &Run::new(0)).unwrap().factors;
    assert!(factors.iter().any(|factor| factor.name == "colours" && factor.effect > 0.0), "{factors:?}");
}

#[test]
fn group_is_omitted_for_graph_that_does_not_need_it() {
    let graph = build_community_graph();
    let [predictor, baseline] = [create_small_auto().with_feature_group::<ColourGroup>(), create_small_auto()]
        .map(|method| fit_with_defaults(&graph, &(Arc::new(method) as Arc<dyn AnyMethod>)));
    assert_eq!(list_groups(&predictor), list_groups(&baseline));
    let pairs = &enumerate_pairs(&graph)[..200];
    assert_eq!(score_pairs(&predictor, pairs), score_pairs(&baseline, pairs));
}

/// Declares one column, and appends none. The column has the name of a built-in one if `HAS_DUPLICATE_NAME`.
struct InvalidGroup<const HAS_DUPLICATE_NAME: bool>;

impl<const HAS_DUPLICATE_NAME: bool> FeatureGroup for InvalidGroup<HAS_DUPLICATE_NAME> {
    const NAME: &'static str = "invalid";
    const VERSION: u32 = 1;
    type Settings = ();

    fn configure(_: &TrainSet, _: &FeatureConfig) -> Option<()> {
        Some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        ColumnList::new()
            .with_pair_columns(FactorLabel::Degrees, [if HAS_DUPLICATE_NAME { "jaccard" } else { "unique" }])
    }

    fn build(_: &BuildContext, _: &()) -> Result<Self> {
        Ok(Self)
    }

    fn append_features(&self, _: &FeatureContext, _: &PairBatch, _: &mut FeatureMatrix) -> Result<()> {
        Ok(())
    }
}

#[test]
fn invalid_groups_return_errors() {
    let cases = [
        (Auto::default().with_feature_group::<InvalidGroup<true>>(), r#"duplicate column name "jaccard""#),
        (Auto::default().with_feature_group::<InvalidGroup<false>>(), r#""invalid" declares 1 columns but appended 0"#),
        (
            Auto::default().with_feature_group::<ColourGroup>().with_feature_group::<ColourGroup<2>>(),
            r#"duplicate group name "colours""#,
        ),
        (Auto { feature_groups: Vec::new(), ..Auto::default() }, r#"column "first_degree""#),
    ];
    for (method, expected) in cases {
        let error =
            method.fit_any(&TrainSet::new(&build_community_graph()), &Run::new(0)).err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}
