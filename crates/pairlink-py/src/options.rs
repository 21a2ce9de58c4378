//! Converts the keyword arguments of a call to the facade's options. An absent keyword keeps the facade's default.

use std::{collections::BTreeMap, str::FromStr};

use pairlink::{
    Device, Error, Result, Run, Settings, devices,
    eval::SplitOptions,
    graph::{
        Ppmi, UnknownNameError,
        attributes::AttributeType,
        read::{Column, Direction, ReadOptions},
    },
};
use serde::{Deserialize, de::DeserializeOwned};

/// The [`UnknownNameError::kind`] of an unknown keyword.
pub const KEYWORD_KIND: &str = "keyword";

/// The keyword arguments that a call has not consumed yet.
pub struct Keywords {
    remaining: Settings,
    /// The names that were looked up, from which a correction for an unknown keyword is suggested.
    known_names: Vec<&'static str>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a column's name, its number from 1, or False")]
enum ColumnChoice {
    Name(String),
    Number(usize),
    Enabled(bool),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected True, False, or a list of relations")]
enum RelationChoice {
    All(bool),
    Only(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of column names, or False")]
enum AttributeChoice {
    Enabled(bool),
    One(String),
    Several(Vec<String>),
}

impl Keywords {
    pub fn parse(json: &str) -> Result<Self> {
        let remaining =
            serde_json::from_str(json).map_err(|cause| Error::Data(format!("invalid keyword arguments: {cause}")))?;
        Ok(Self { remaining, known_names: Vec::new() })
    }

    /// Removes and parses the keyword `name`. `None` counts as absent.
    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known_names.push(name);
        serde_json::from_value(self.remaining.remove(name).unwrap_or_default())
            .map_err(|cause| Error::setting(name, cause.to_string()))
    }

    /// Like [`take`](Self::take), but returns `default` if the keyword is absent.
    pub fn take_or<T: DeserializeOwned>(&mut self, name: &'static str, default: T) -> Result<T> {
        Ok(self.take(name)?.unwrap_or(default))
    }

    /// Like [`take`](Self::take), for a keyword that names one of several choices.
    pub fn take_choice<T: FromStr<Err = UnknownNameError>>(&mut self, name: &'static str) -> Result<Option<T>> {
        Ok(self.take::<String>(name)?.map(|text| text.parse()).transpose()?)
    }

    /// Returns an error if any keyword remains.
    pub fn reject_remaining(&self) -> Result<()> {
        let unknown_name = self.remaining.keys().next();
        unknown_name.map_or(Ok(()), |name| {
            Err(UnknownNameError::with_suggestion(KEYWORD_KIND, name, self.known_names.iter().copied()).into())
        })
    }

    /// Takes the dictionary `settings`, overridden by all remaining keywords.
    pub fn take_settings(&mut self) -> Result<Settings> {
        let mut settings = self.take_or("settings", Settings::new())?;
        settings.append(&mut self.remaining);
        Ok(settings)
    }

    pub fn take_run(&mut self) -> Result<Run> {
        let default = Run::default();
        let name = self.take_or("device", default.device().name().to_owned())?;
        let device = Device::ALL.into_iter().find(|device| device.name() == name);
        let device =
            device.ok_or_else(|| UnknownNameError::with_suggestion("device", &name, Device::ALL.map(Device::name)))?;
        devices::hardware(device)?;
        Ok(Run::new(self.take_or("seed", default.seed())?).with_device(device))
    }

    fn take_column(&mut self, name: &'static str) -> Result<Column> {
        Ok(match self.take(name)? {
            None | Some(ColumnChoice::Enabled(true)) => Column::Auto,
            Some(ColumnChoice::Enabled(false)) => Column::Absent,
            Some(ColumnChoice::Name(name)) => Column::Name(name),
            Some(ColumnChoice::Number(number)) => Column::Number(number),
        })
    }

    fn take_attributes(&mut self) -> Result<Option<Vec<String>>> {
        Ok(match self.take("attributes")? {
            None | Some(AttributeChoice::Enabled(true)) => None,
            Some(AttributeChoice::Enabled(false)) => Some(Vec::new()),
            Some(AttributeChoice::One(name)) => Some(vec![name]),
            Some(AttributeChoice::Several(names)) => Some(names),
        })
    }

    fn take_attribute_types(&mut self) -> Result<Vec<(String, AttributeType)>> {
        let type_names = self.take_or("attribute_type", BTreeMap::<String, String>::new())?;
        type_names.into_iter().map(|(name, type_name)| Ok((name, type_name.parse()?))).collect()
    }

    /// Takes the keywords for the layout of the main input, which holds edges or pairs.
    pub fn take_layout_options(&mut self) -> Result<ReadOptions> {
        Ok(ReadOptions {
            format: self.take_choice("format")?,
            delimiter: self.take_choice("delimiter")?,
            skip_rows: self.take_or("skip_rows", 0)?,
            header: self.take("header")?,
            comments: self.take("comments")?,
            encoding: self.take("encoding")?,
            source: self.take_column("source")?,
            target: self.take_column("target")?,
            relation: self.take_column("relation_column")?,
            label: self.take_column("label_column")?,
            rating: self.take_column("rating")?,
            min_rating: self.take("min_rating")?,
            time: self.take_column("by_time")?,
            date_order: self.take_choice("date_order")?,
            ..ReadOptions::default()
        })
    }

    /// Takes the layout keywords and those that apply only to a graph.
    pub fn take_graph_options(&mut self) -> Result<ReadOptions> {
        let layout = self.take_layout_options()?;
        let direction = match (self.take("directed")?, self.take("undirected")?) {
            (None, None) => Direction::Auto,
            (Some(_), Some(_)) => {
                return Err(Error::setting("directed", "give either directed=True or undirected=True"));
            }
            (Some(RelationChoice::All(true)), _) | (_, Some(RelationChoice::All(false))) => Direction::Directed,
            (Some(RelationChoice::All(false)), _) | (_, Some(RelationChoice::All(true))) => Direction::Undirected,
            (Some(RelationChoice::Only(names)), _) => Direction::DirectedOnly(names),
            (_, Some(RelationChoice::Only(names))) => Direction::UndirectedOnly(names),
        };
        let ppmi = match (self.take("ppmi")?.map(Ppmi::at_least), self.take("subsample")?) {
            (Some(ppmi), Some(subsample)) => Some(Ppmi { subsample, ..ppmi }),
            (None, Some(_)) => return Err(Error::setting("subsample", "it needs ppmi=...")),
            (ppmi, None) => ppmi,
        };
        let bipartite: Option<bool> = self.take("bipartite")?;
        Ok(ReadOptions {
            direction,
            ppmi,
            bipartite: bipartite.unwrap_or(layout.bipartite),
            shared_ids: self.take_or("shared_ids", bipartite == Some(false))?,
            infer_sides: self.take_or("infer_sides", layout.infer_sides)?,
            weight: self.take_column("weight")?,
            node_id: self.take_column("node_id")?,
            node_type: self.take_column("node_type")?,
            node_name: self.take_column("node_name")?,
            attributes: self.take_attributes()?,
            attribute_types: self.take_attribute_types()?,
            relation_names: self.take("relation_names")?,
            ..layout
        })
    }

    pub fn take_split_args(&mut self) -> Result<SplitArgs> {
        let default = SplitOptions::default();
        let negatives = self.take_choice("negatives")?;
        let options = SplitOptions {
            valid: self.take_or("valid_share", default.valid)?,
            test: self.take_or("test_share", default.test)?,
            strategy: self.take("hold_out")?,
            negatives: negatives.unwrap_or(default.negatives),
            ..default
        };
        let has_edge_only_options = options.strategy.is_some() || negatives.is_some();
        Ok(SplitArgs { options, relation: self.take("relation")?, cutoff: self.take("cutoff")?, has_edge_only_options })
    }
}

/// The options for splitting a graph, with the relation and the cutoff still as text.
pub struct SplitArgs {
    pub options: SplitOptions,
    pub relation: Option<String>,
    pub cutoff: Option<String>,
    /// Whether `hold_out` or `negatives` was given, neither of which applies to labels.
    pub has_edge_only_options: bool,
}
