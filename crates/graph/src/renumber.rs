//! Ids for an event log that do not depend on the order of its rows.

use crate::{GraphBuilder, interner::Interner};

/// Returns the ids in ascending order of their `first_times`, and then of their names.
fn sort_ids<'a>(first_times: &[i64], get_name: impl Fn(u32) -> &'a str) -> Vec<u32> {
    let mut ids = Vec::from_iter(0..first_times.len() as u32);
    ids.sort_unstable_by(|&left, &right| {
        first_times[left as usize].cmp(&first_times[right as usize]).then_with(|| get_name(left).cmp(get_name(right)))
    });
    ids
}

fn invert_permutation(order: &[u32]) -> Vec<u32> {
    let mut new_ids = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&old_id, new_id)| new_ids[old_id as usize] = new_id);
    new_ids
}

fn permute_values<T>(values: &mut Vec<Option<T>>, order: &[u32]) {
    if !values.is_empty() {
        *values = order.iter().map(|&id| values.get_mut(id as usize).and_then(Option::take)).collect();
    }
}

fn intern_names<'a>(names: impl Iterator<Item = &'a str>) -> Interner {
    let mut interner = Interner::default();
    names.for_each(|name| _ = interner.insert(name));
    interner
}

impl GraphBuilder {
    /// Numbers the nodes and relations in order of their first event, if the edges have times. It must precede
    /// attributes and classes.
    pub(crate) fn renumber_by_time(&mut self) {
        let Self { schema, edges, relation_names, .. } = self;
        if edges.times.is_empty() {
            return;
        }
        let mut node_times = vec![i64::MAX; schema.node_count()];
        let mut relation_times = vec![i64::MAX; schema.relations.len()];
        for (index, &time) in edges.times.iter().enumerate() {
            let pair = edges.pair(index);
            for node in [pair.source, pair.target] {
                node_times[node.index()] = node_times[node.index()].min(time);
            }
            relation_times[pair.relation.index()] = relation_times[pair.relation.index()].min(time);
        }

        let order = sort_ids(&node_times, |id| schema.keys.name(id));
        let new_ids = invert_permutation(&order);
        edges.sources.iter_mut().chain(&mut edges.targets).for_each(|id| *id = new_ids[*id as usize]);
        schema.keys = intern_names(order.iter().map(|&id| schema.keys.name(id)));
        permute_values(&mut schema.display_names, &order);
        permute_values(&mut schema.node_types, &order);

        if !edges.relations.is_empty() {
            let order = sort_ids(&relation_times, |id| &schema.relations[id as usize].name);
            let new_ids = invert_permutation(&order);
            edges.relations.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
            schema.relations = order.iter().map(|&id| schema.relations[id as usize].clone()).collect();
            *relation_names = intern_names(schema.relations.iter().map(|relation| relation.name.as_str()));
        }
    }
}
