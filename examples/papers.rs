//! Shared code of the examples that reproduce a paper's tables: loading and splitting its data sets, fitting and
//! evaluation.

use std::{error::Error, path::Path, process::ExitCode, sync::Arc};

use pairlink::{
    AnyMethod, FitOptions, Predictor, Run, Scored, SplitFolder,
    eval::{Curve, Split, SplitOptions, Strategy},
    graph::{
        Graph, LabelledPairs,
        read::{self, Direction, ReadOptions},
    },
    sample::{NegativeSampler, Negatives},
};
use pairlink_datasets::Cache;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The AUC, AP and F1.
pub type Metrics = [f64; 3];

pub struct Benchmark {
    pub name: String,
    pub train: Graph,
    pub valid: LabelledPairs,
    test: LabelledPairs,
}

impl Benchmark {
    /// Loads every data set up front, so that data errors are reported before training starts.
    pub fn load_all(names: &[String], splits_directory: Option<&Path>, run: &Run) -> Result<Vec<Self>> {
        names.iter().map(|name| Self::load(name, splits_directory, run)).collect()
    }

    /// Loads the data set `name` of the manifest with its published split, or else splits it 70/15/15. If
    /// `splits_directory` is given, reads its subdirectory `name` and downloads nothing.
    fn load(name: &str, splits_directory: Option<&Path>, run: &Run) -> Result<Self> {
        let dataset = pairlink_datasets::find(name);
        let flags = Vec::from_iter(dataset.iter().flat_map(|dataset| dataset.flags.split(' ')));
        let direction = if flags.contains(&"--undirected") { Direction::Undirected } else { Direction::Auto };
        let mut options = ReadOptions { direction, ..ReadOptions::default() };
        if let Some(splits_directory) = splits_directory {
            return Self::from_directory(name, &splits_directory.join(name), &options);
        }

        options.format =
            flags.windows(2).find(|window| window[0] == "--format").map(|window| window[1].parse()).transpose()?;
        let download = Cache::of_user()?.get(dataset?, |url| eprintln!("downloading {url}"))?;
        if let Some(command) = download.conversion {
            return Err(
                format!("{name} must be converted once; in {}, run: {command}", download.folder.display()).into()
            );
        } else if !SplitFolder::present(&download.folder).is_empty() {
            return Self::from_directory(name, &download.folder, &options);
        }
        let split_options =
            SplitOptions { valid: 0.15, test: 0.15, strategy: Some(Strategy::KeepConnected), ..Default::default() };
        let Split { train, valid, test, .. } =
            Split::new(&read::graph(download.edges, &options)?.graph, &split_options, run)?;
        Ok(Self { name: name.to_owned(), train, valid, test })
    }

    fn from_directory(name: &str, directory: &Path, options: &ReadOptions) -> Result<Self> {
        let SplitFolder { train, valid, test, .. } = SplitFolder::read(directory, options)?;
        let known_links = train.with_added_edges(valid.positives().chain(test.positives()))?;
        let sampler = NegativeSampler::new(&known_links, Negatives::CorruptOneEnd)?;
        let mut rng = Run::new(0).rng("negatives", 0, 0);
        // A knowledge graph is published without negatives.
        let [valid, test] = [valid, test].map(|pairs| match pairs.negatives().count() {
            0 => LabelledPairs::new(
                pairs.positives(),
                pairs.positives().filter_map(|link| sampler.sample(link, &mut rng)),
            ),
            _ => pairs,
        });
        Ok(Self { name: name.to_owned(), train, valid, test })
    }

    pub fn fit(&self, method: Arc<dyn AnyMethod>, run: &Run) -> Result<Predictor> {
        Ok(Predictor::fit(&self.train, method, &FitOptions { valid: Some(&self.valid), ..FitOptions::default() }, run)?)
    }
}

/// Computes the metrics on all of `pairs`, as `benches/peers/referee.py` does: a pair is classified as a link if its
/// probability is above one half, for a prior of one half.
pub fn evaluate_pairs(predictor: &Predictor, pairs: &LabelledPairs, run: &Run) -> Result<Metrics> {
    let scored = predictor.score(pairs.pairs(), run)?;
    let ranking = Curve::new(&Vec::from_iter(scored.iter().map(|pair| pair.score)), pairs.labels())?;
    let predict_label = |pair: &Scored| Ok(f32::from(predictor.adjust_for_prior(pair.probability, 0.5)? > 0.5));
    let predictions = scored.iter().map(predict_label).collect::<Result<Vec<_>>>()?;
    let f1 = Curve::new(&predictions, pairs.labels())?.quality(1.0).f1;
    Ok([ranking.auc(), ranking.average_precision(), f1])
}

/// Prints the AUC, AP and F1 of each of `methods` on the test pairs of each of `benchmarks`. If a method rejects a graph,
/// its cell is `-`, and the remaining methods still run.
pub fn print_results(methods: &[Arc<dyn AnyMethod>], benchmarks: &[Benchmark], run: &Run) -> Result<()> {
    print_header("AUC / AP / F1", benchmarks.iter().map(|benchmark| &benchmark.name[..]));
    for method in methods {
        let mut row = format!("| `{}` |", method.name());
        for benchmark in benchmarks {
            row += &match benchmark.fit(method.clone(), run) {
                Ok(predictor) => {
                    let [auc, ap, f1] = evaluate_pairs(&predictor, &benchmark.test, run)?;
                    format!(" {auc:.4} / {ap:.4} / {f1:.4} |")
                }
                Err(error) => {
                    eprintln!("{} on {}: {error}", method.name(), benchmark.name);
                    " - |".to_owned()
                }
            };
        }
        println!("{row}");
    }
    Ok(())
}

/// Prints the header of a Markdown table.
pub fn print_header<'a>(row_header: &str, columns: impl IntoIterator<Item = &'a str>) {
    let columns = Vec::from_iter(columns);
    println!("| {row_header} | {} |\n|---|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Prints the error of `result`, if any, and returns the exit code.
pub fn report_result(result: Result<()>) -> ExitCode {
    let print_error = |error: &dyn Error| {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        eprintln!("error: {}", Vec::from_iter(causes.map(ToString::to_string)).join(": "));
    };
    result.inspect_err(|error| print_error(&**error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
