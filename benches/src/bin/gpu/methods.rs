//! Every method of the registry that has a GPU path, against itself on the CPU.

use std::sync::{Arc, Mutex};

use pairlink::{
    AnyMethod, Model, Result, Run, Settings,
    core::{ModelReader, ModelWriter, TrainSet},
    eval::{Split, SplitOptions, auc},
    graph::Graph,
    registry,
};
use pairlink_sample::{Examples, Negatives};
use rand::RngExt;
use serde_json::Value;

use crate::{check::Check, step_costs::measure_step_costs};

/// Sizes at which a method still learns the communities, and an emulated GPU takes seconds.
const MAX_SETTING_VALUES: [(&str, u64); 5] =
    [("dim", 16), ("epochs", 4), ("feed_forward", 32), ("layers", 2), ("node_contexts", 2)];

pub fn list_gpu_methods() -> impl Iterator<Item = Arc<dyn AnyMethod>> {
    registry::methods().filter(|method| method.list_gpu_methods().contains(&method.name()))
}

pub fn run_checks(method: &dyn AnyMethod, gpu: &Run) -> Result<Vec<Check>> {
    let name = method.name();
    let cpu = &Run::new(gpu.seed());
    let split = Split::new(&generate_communities()?, &SplitOptions::default(), cpu)?;
    let data = TrainSet::new(&split.train).with_valid(&split.valid);
    let score_test_pairs = |model: &dyn Model, run| model.score(&split.train, split.test.pairs(), run);

    let samples_on_device = matches!(name, "conpi-pair" | "conpi-node");
    // Adam takes a full step on a gradient that is only rounding error, so two runs match only at a tiny learning rate.
    let low_rate_method = override_settings(method, |key, default| match key {
        _ if key.ends_with("learning_rate") => Some(1e-6.into()),
        _ if key.ends_with("epochs") => Some(1.into()),
        // Untrained, CONPI scores the members (u, v) and (v, u) alike, and rounding would decide which is attended to.
        "attended" => Some(36.into()),
        "contexts" if name == "conpi-pair-emb" => Some(6.into()),
        // The device has its own random numbers, so its batches equal the CPU's only if it samples nothing.
        "dropout" if samples_on_device => Some(0.into()),
        "negatives" if samples_on_device && default == "uniform" => Some("corrupt-one-end".into()),
        _ => reduce_setting(key, default),
    })?;
    let actual = record_gradients(&*low_rate_method, &data, gpu)?.0;
    let (expected, cpu_model) = record_gradients(&*low_rate_method, &data, cpu)?;
    // Untrained, the gradient of Watch Your Step's attention is a small difference of terms near ten.
    let min_scales = if name == "watch-your-step" { &[0.1][..] } else { &[] };
    let steps = actual.iter().zip(&expected);
    let steps =
        steps.map(|(gpu, cpu)| Check::from_parity_with_min_scales(format!("{name}: gradients"), gpu, cpu, min_scales));
    let worst = steps.max_by(|a, b| a.actual.total_cmp(&b.actual)).filter(|_| actual.len() == expected.len());
    let transferred_scores = score_test_pairs(&*transfer_model(&*low_rate_method, &*cpu_model, gpu)?, gpu)?;

    let short_method = override_settings(method, |key, default| match key {
        // Its epoch is only one walk from each node.
        "epochs" if name == "gatne-t" => Some(12.into()),
        // So that an epoch of pretraining is several steps.
        "batch_size" if name == "slice" => Some(32.into()),
        _ => reduce_setting(key, default),
    })?;
    let (model, costs) = measure_step_costs(&*short_method, &data, gpu)?;
    let sync_fraction = costs.iter().map(|stage| stage.sync_fraction).fold(0.0, f64::max);
    let gpu_scores = score_test_pairs(&*model, gpu)?;
    let transferred_model = transfer_model(&*short_method, &*model, cpu)?;
    let explain_score = |model: &dyn Model, run| -> Result<Vec<f32>> {
        let explanation = model.explain(&split.train, split.test.pairs()[0], run)?;
        Ok(vec![explanation.score])
    };
    let mut checks = vec![
        worst.unwrap_or_else(|| Check::from_parity(format!("{name}: gradients"), &[], &[])),
        Check::from_parity(
            format!("{name}: scores, saved on the CPU"),
            &[transferred_scores],
            &[score_test_pairs(&*cpu_model, cpu)?],
        ),
        // The last step of an epoch waits, and validation follows it; the shortest epoch has four steps.
        Check {
            name: format!("{name}: fraction of steps that synchronise"),
            actual: sync_fraction,
            allowed: 0.001..=0.5,
        },
        Check { name: format!("{name}: AUC"), actual: auc(&gpu_scores, split.test.labels())?, allowed: 0.8..=1.0 },
        Check::from_parity(
            format!("{name}: scores, saved on the GPU"),
            &[[gpu_scores, explain_score(&*model, gpu)?].concat()],
            &[[score_test_pairs(&*transferred_model, cpu)?, explain_score(&*transferred_model, cpu)?].concat()],
        ),
    ];
    if samples_on_device {
        // A source, a target and a relation for each positive. The negatives are sampled on the device.
        let step_count = Examples::new(&data, Negatives::Uniform, 1024)?.steps_per_epoch();
        let max_bytes = 3 * size_of::<u32>() * split.train.edge_count().div_ceil(step_count);
        let actual = costs.iter().map(|stage| stage.uploaded_bytes).sum::<u64>() as f64;
        checks.push(Check {
            name: format!("{name}: bytes uploaded in a step"),
            actual,
            allowed: 1.0..=max_bytes as f64,
        });
    }
    // These are all that GAE computes on a GPU.
    if let Some(source) = low_rate_method.vector_source_any(None) {
        let vectors = |run| source.vectors(&split.train, run).map(|vectors| vectors.values().to_vec());
        checks.push(Check::from_parity(format!("{name}: vectors"), &[vectors(gpu)?], &[vectors(cpu)?]));
    }
    Ok(checks)
}

/// Returns `method` with one epoch in each stage, and with vectors and layers small enough for an emulated GPU.
pub fn limit_to_one_epoch(method: &dyn AnyMethod) -> Result<Arc<dyn AnyMethod>> {
    override_settings(method, |key, default| match key {
        "vectors" | "dim" | "feed_forward" | "node_contexts" => reduce_setting(key, default),
        _ => key.ends_with("epochs").then(|| 1.into()),
    })
}

/// Generates six dense communities of twelve nodes.
fn generate_communities() -> Result<Graph> {
    let mut rng = Run::new(0).rng("groups", 0, 0);
    let all_pairs = (0..72).flat_map(|a| (0..a).map(move |b| (a, b)));
    let edges = all_pairs.filter(|&(a, b)| rng.random_bool(if a / 12 == b / 12 { 0.7 } else { 0.004 }));
    Ok(Graph::from_edges(edges.map(|(a, b)| (format!("n{a}"), format!("n{b}"))))?)
}

fn reduce_setting(key: &str, default: &Value) -> Option<Value> {
    match key {
        "learning_rate" => Some(default.as_f64()?.max(0.01).into()),
        // Unoptimised, node2vec would take longer than the method that starts from it.
        "vectors" => (default["method"] == "node2vec").then(|| "line".into()),
        _ => MAX_SETTING_VALUES
            .iter()
            .find(|(name, _)| *name == key)
            .and_then(|&(_, max_value)| Some(default.as_u64()?.min(max_value).into())),
    }
}

/// Returns `method` with each setting, including those of nested stages, replaced by the value that `change` returns.
fn override_settings(
    method: &dyn AnyMethod,
    change: impl Fn(&str, &Value) -> Option<Value>,
) -> Result<Arc<dyn AnyMethod>> {
    fn collect_overrides(
        settings: &Settings,
        path: &str,
        change: &dyn Fn(&str, &Value) -> Option<Value>,
        changes: &mut Settings,
    ) {
        for (key, value) in settings {
            match value {
                Value::Object(table) if !table.contains_key("method") => {
                    collect_overrides(table, &format!("{path}{key}."), change, changes)
                }
                _ => changes.extend(change(key, value).map(|value| (format!("{path}{key}"), value))),
            }
        }
    }
    let mut changes = Settings::new();
    collect_overrides(&method.settings(), "", &change, &mut changes);
    registry::method(method.name(), &changes)
}

/// The gradients of each step.
type StepGradients = Vec<Vec<Vec<f32>>>;

fn record_gradients(method: &dyn AnyMethod, data: &TrainSet, run: &Run) -> Result<(StepGradients, Box<dyn Model>)> {
    let steps = Arc::new(Mutex::new(StepGradients::new()));
    let sink = steps.clone();
    let run = run
        .clone()
        .with_gradient_sink(Arc::new(move |step| sink.lock().expect("the mutex is not poisoned").push(step)));
    let model = method.fit_any(data, &run)?;
    Ok((std::mem::take(&mut steps.lock().expect("the mutex is not poisoned")), model))
}

/// Saves `model`, and loads it on the device of `run`.
fn transfer_model(method: &dyn AnyMethod, model: &dyn Model, run: &Run) -> Result<Box<dyn Model>> {
    let mut file = ModelWriter::new();
    model.save(&mut file)?;
    method.load_any(&ModelReader::from_bytes(file.to_bytes()?, "model")?, run)
}
