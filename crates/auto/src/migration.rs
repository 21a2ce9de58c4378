//! The feature groups of model files that do not record them.

use serde_json::{Value, json};

use crate::features::{FeatureConfig, GroupRecord, PredictionTask};

/// Returns the groups that a file of format 1 implies, whose ranker takes `group_column_count` columns from groups.
///
/// This describes format 1, and must not follow later changes to the groups.
pub fn list_format_1_groups(config: &FeatureConfig, group_column_count: usize) -> Vec<GroupRecord> {
    let create_record =
        |name: &str, settings| GroupRecord { name: name.to_owned(), version: 1, is_custom: false, settings };
    let mut names = vec!["nodes", "paths", "similar_nodes", "pagerank", "low_rank", "autoencoder"];
    names.extend(config.is_relational.then_some("relations"));
    names.extend(config.is_knowledge_graph.then_some("relation_paths"));
    names.extend((config.is_knowledge_graph && config.embedding_epochs > 0).then_some("embedding"));
    let mut records = Vec::from_iter(names.into_iter().map(|name| create_record(name, Value::Null)));
    if let PredictionTask::Labels(()) = config.task {
        // Format 1 does not store the number of one-hot class columns, so it is inferred from the total.
        let class_count = group_column_count.saturating_sub(count_label_task_columns(config));
        records.push(create_record("labels", json!({ "one_hot_class_count": class_count })));
    }
    records
}

/// Returns the number of columns of a label model of format 1, without the one-hot class columns.
fn count_label_task_columns(config: &FeatureConfig) -> usize {
    const UNCONDITIONAL_COLUMNS: usize = 57;
    const WEIGHT_COLUMNS: usize = 12;
    const RELATION_COLUMNS: usize = 22;
    const LABEL_COLUMNS: usize = 38;
    UNCONDITIONAL_COLUMNS
        + LABEL_COLUMNS
        + 2 * config.one_hot_type_count
        + WEIGHT_COLUMNS * usize::from(config.median_weight.is_some())
        + RELATION_COLUMNS * usize::from(config.is_relational)
}

#[cfg(test)]
mod tests {
    use pairlink_core::TrainSet;
    use pairlink_graph::{Graph, GraphBuilder, LabelledPairs, NodeId};

    use super::*;
    use crate::{features::FeatureSet, groups::BUILT_IN_GROUPS};

    #[test]
    fn class_count_is_inferred_from_column_count() {
        let plain_graph = Graph::from_edges([("a", "b"), ("b", "c")]).unwrap();
        let mut builder = GraphBuilder::new();
        builder.add_named_edge("a", "likes", "b", Some(2.0)).unwrap();
        builder.add_named_edge("b", "knows", "c", Some(1.0)).unwrap();
        for (id, type_name) in (0..).zip(["person", "person", "item"]) {
            builder.set_type(NodeId(id), type_name);
        }
        for graph in [plain_graph, builder.build()] {
            for (classes, expected_count) in [(&["x"][..], 0), (&["x", "y", "z"], 3)] {
                let graph = graph.clone().with_classes(classes.iter().copied());
                let labels = LabelledPairs::default();
                let data = TrainSet::new(&graph).with_labels(&labels);
                let config = FeatureConfig::from_data(&data, Default::default());
                let format_1_groups = &BUILT_IN_GROUPS[..12];
                let columns = FeatureSet::from_data(&data, config, format_1_groups, &[]).unwrap().columns;
                let records = list_format_1_groups(&config, columns.len());
                assert_eq!(records.last().unwrap().settings["one_hot_class_count"], expected_count);
            }
        }
    }
}
