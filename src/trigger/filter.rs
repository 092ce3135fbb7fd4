//! A webhook's filter, in CEL.

use std::time::Duration;

use cel::common::ast::Expr;
use cel::parser::{Expression, Parser};
use cel::{Context, Deadline};
use serde_json::Value;

use crate::text::clip;

const TIME_LIMIT: Duration = Duration::from_millis(250);
/// The parser recurses with large frames, and its own limit of 96 levels is enough to overflow a thread's stack.
const MAX_DEPTH: u16 = 24;
/// The variables, and the names of CEL's types.
const NAMES: [&str; 12] =
    ["event", "eventType", "bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

pub struct Filter(Expression);

impl Filter {
    pub fn compile(source: &str) -> Result<Self, String> {
        let refuse = |why: String| format!("webhook.filter: {}", clip(&why, 600));
        let parser = Parser::new().max_recursion_depth(MAX_DEPTH);
        let expression = parser.parse(source).map_err(|errors| refuse(errors.to_string()))?;
        check(&expression.expr, &NAMES).map_err(refuse)?;
        Ok(Self(expression))
    }

    /// Says why an event does not pass. One that lacks a field which the filter reads does not.
    pub fn admits(&self, event: &Value, event_type: &str) -> Result<(), String> {
        let deadline = Deadline::after(TIME_LIMIT);
        let mut context = Context::default();
        context.set_interrupt(&deadline);
        context.add_variable("event", with_signed_integers(event)).map_err(|error| error.to_string())?;
        context.add_variable_from_value("eventType", event_type);
        match cel::Value::resolve(&self.0, &context) {
            Ok(cel::Value::Bool(true)) => Ok(()),
            Ok(cel::Value::Bool(false)) => Err("The filter is false.".into()),
            Ok(_) => Err("The filter is neither true nor false.".into()),
            Err(error) => Err(format!("The filter does not apply: {}.", clip(&error.to_string(), 200))),
        }
    }
}

/// `serde_json` gives a positive number as unsigned, and a filter's own numbers are signed.
fn with_signed_integers(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(values) => values.iter().map(with_signed_integers).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| (name.clone(), with_signed_integers(value)));
            fields.collect::<std::collections::HashMap<_, _>>().into()
        }
    }
}

/// Refuses unknown names, and all that builds a larger value from others. CEL has no limit on memory, and a few
/// doublings of an event would take all of the operator's.
fn check(expression: &Expr, names: &[&str]) -> Result<(), String> {
    const BUILDS: &str = "it may only test values, and not build them with +, map, filter, exists_one, \
                          a map, or a list of anything but constants";
    match expression {
        Expr::Unspecified | Expr::Literal(_) => Ok(()),
        // The names that macros make up begin with @.
        Expr::Ident(name) if name.starts_with('@') || names.contains(&name.as_str()) => Ok(()),
        Expr::Ident(name) => Err(format!("'{name}' is unknown; there are event and eventType")),
        Expr::Select(select) => check(&select.operand.expr, names),
        Expr::Call(call) if call.func_name == "_+_" => Err(BUILDS.into()),
        // The time limit cannot interrupt a regular expression.
        Expr::Call(call) if call.func_name == "matches" => {
            Err("there is no matches; use contains, startsWith or endsWith".into())
        }
        Expr::Call(call) => {
            call.target.as_deref().into_iter().chain(&call.args).try_for_each(|part| check(&part.expr, names))
        }
        Expr::List(list) if list.elements.iter().all(|element| matches!(element.expr, Expr::Literal(_))) => Ok(()),
        Expr::List(_) | Expr::Map(_) | Expr::Struct(_) => Err(BUILDS.into()),
        Expr::Comprehension(each) => {
            let names = [names, &[&each.iter_var, &each.accu_var]].concat();
            let parts = [&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result];
            parts.into_iter().try_for_each(|part| check(&part.expr, &names))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn admits(source: &str) -> Result<(), String> {
        let event = json!({"number": 7, "labels": [{"name": "agent"}], "body": null, "many": vec![0; 3000]});
        Filter::compile(source)?.admits(&event, "issues")
    }

    #[test]
    fn a_filter_reads_the_event_and_its_type() {
        for source in [
            "eventType in ['issues', 'note'] && event.labels.exists(label, label.name.startsWith('ag'))",
            "event.number % 2 == 1 && event.body == null && !has(event.comment)",
        ] {
            assert_eq!(admits(source), Ok(()));
        }
    }

    #[test]
    fn an_event_that_does_not_pass_is_told_why() {
        for (source, said) in [
            ("event.number == 8", "is false"),
            ("event.comment.body == ''", "comment"),
            ("event.number", "neither"),
            ("event.many.all(a, event.many.all(b, event.many.all(c, true)))", "does not apply"),
        ] {
            assert!(admits(source).unwrap_err().contains(said), "{source}");
        }
    }

    #[test]
    fn a_mistake_or_a_way_to_take_memory_does_not_compile() {
        for source in [
            "event.a ==",
            "body.a",
            "event.a.matches('b')",
            "[event].all(a, true)",
            "event.a + event.a",
            "event.a.map(b, b)",
        ] {
            assert!(Filter::compile(source).is_err(), "{source}");
        }
    }

    #[test]
    fn no_nesting_overflows_the_stack() {
        let shapes = [("(", ")"), ("[", "]"), ("size(", ")"), ("1?1:", ""), ("", ".a"), ("", "[0]"), ("", "-1")];
        let check_all = move || {
            for (before, after) in shapes {
                let nested = |depth| format!("{}event{}", before.repeat(depth), after.repeat(depth));
                let too_deep = admits(&nested(600)).unwrap_err();
                assert!(too_deep.starts_with("webhook.filter"), "{too_deep}");
            }
            assert_eq!(admits(&format!("{}true{}", "(".repeat(20), ")".repeat(20))), Ok(()));
            assert_eq!(admits(&["event.number == 7"; 100].join(" && ")), Ok(()));
        };
        // With the stack that the operator's threads have.
        std::thread::Builder::new().stack_size(8 << 20).spawn(check_all).unwrap().join().unwrap();
    }
}
