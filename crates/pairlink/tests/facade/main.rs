//! Tests of the facade, and of every method in its registry.

mod auto;
mod auto_attributes;
mod auto_migration;
mod auto_validation;
mod binding;
mod bipartite;
mod colour_group;
mod conformance;
mod events;
mod graphs;
mod inductive_scoring;
mod interrupts;
mod labels;
mod large_graphs;
mod messages;
mod probabilities;
mod recommend;
mod redundant_relations;
mod refit;
mod registry;
mod retrieval;
mod saved_models;
mod untrained_method;
mod validation_links;
mod vector_provenance;
mod workflow;
