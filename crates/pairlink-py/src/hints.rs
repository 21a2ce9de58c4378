//! Library messages, with their hints rendered as keyword arguments.

use pairlink::graph::{Hint, HintValue, Message};

pub fn render_message(message: &Message) -> String {
    message.render(render_hint)
}

fn render_hint(hint: &Hint) -> String {
    match (hint.option, &hint.value) {
        ("graph", _) => "Model.on_graph".to_owned(),
        (keyword, HintValue::Unspecified) => format!("{keyword}=..."),
        (keyword, HintValue::Enabled) => format!("{keyword}=True"),
        (keyword, HintValue::Disabled) => format!("{keyword}=False"),
        (keyword, HintValue::Choice(choice)) => format!("{keyword}={choice:?}"),
        (keyword, HintValue::Number(number)) => format!("{keyword}={number}"),
        (keyword, HintValue::Text(text)) => format!("{keyword}={text:?}"),
    }
}
