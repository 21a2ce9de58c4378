//! Library messages, with their hints rendered as flags.

use pairlink::graph::{self, Hint, HintValue, Message};

/// Returns the flag that `hint` refers to, followed by its value if it has one.
pub fn render_hint(hint: &Hint) -> String {
    let name = hint.option.replace('_', "-");
    match (hint.option, &hint.value) {
        ("nodes", HintValue::Unspecified) => "--nodes FILE".to_owned(),
        ("graph", HintValue::Unspecified) => "--graph EDGES".to_owned(),
        ("label_column", HintValue::Disabled) => "--no-label".to_owned(),
        ("by_time", HintValue::Disabled) => "--no-time".to_owned(),
        ("hold_out", HintValue::Choice(strategy)) => format!("--{strategy}"),
        (_, HintValue::Unspecified | HintValue::Enabled) => format!("--{name}"),
        (_, HintValue::Disabled) => format!("--no-{name}"),
        (_, HintValue::Choice(choice)) => format!("--{name} {choice}"),
        (_, HintValue::Number(number)) => format!("--{name} {number}"),
        (_, HintValue::Text(text)) => format!("--{name} {text:?}"),
    }
}

pub fn render_message(message: &Message) -> String {
    message.render(render_hint)
}

/// Joins the messages of `error` and its sources.
pub fn render_error(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        let core_message = cause.downcast_ref().map(pairlink::Error::to_message);
        // A library message already includes its sources.
        if let Some(message) = core_message.or_else(|| cause.downcast_ref().map(graph::Error::to_message)) {
            parts.push(render_message(&message));
            break;
        }
        parts.push(cause.to_string());
    }
    parts.join(": ")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_hint_renders_as_existing_flag() {
        let command = crate::Cli::command();
        let arguments = command.get_subcommands().chain([&command]).flat_map(clap::Command::get_arguments);
        let flags = Vec::from_iter(arguments.filter_map(|argument| Some(format!("--{}", argument.get_long()?))));
        for hint in [Hint::READ_OPTIONS, pairlink::hints::ALL, &[pairlink::Device::CPU_HINT]].concat() {
            let rendered = render_hint(&hint);
            assert!(flags.iter().any(|flag| rendered.split(' ').next() == Some(flag)), "{rendered}");
        }
    }
}
