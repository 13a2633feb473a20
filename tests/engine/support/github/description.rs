//! Holds a request to GitHub's own description of its API, and starts payloads from its own examples.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;

use super::Request;

fn read(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| Some(read(std::env::var_os("GITHUB_OPENAPI")?.into())));

/// From the folder `webhooks` beside the description.
pub(super) fn example(event: &str, action: &str) -> Option<Value> {
    Some(read(
        PathBuf::from(std::env::var_os("GITHUB_OPENAPI")?).with_file_name(format!("webhooks/{event}.{action}.json")),
    ))
}

pub(super) fn violation(request: &Request) -> Option<String> {
    let (method, description) = (&request.method.to_lowercase(), DESCRIPTION.as_ref()?);
    let fits = |template: &str| {
        let (own, wanted): (Vec<_>, Vec<_>) = (request.url.path().split('/').collect(), template.split('/').collect());
        own.len() == wanted.len()
            && own.iter().zip(wanted).all(|(own, wanted)| *own == wanted || wanted.starts_with('{') && !own.is_empty())
    };
    let Some((_, calls)) = description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .find(|(template, calls)| fits(template) && calls[method].is_object())
    else {
        return Some("not in the API's description".into());
    };
    let resolve =
        |item: &Value| item["$ref"].as_str().map_or(item, |name| description.pointer(&name[1..]).unwrap()).clone();
    let schema = &calls[method]["requestBody"]["content"]["application/json"]["schema"];
    if let Some(key) = request.body.as_ref().and_then(|body| undescribed(body, schema)) {
        return Some(format!("{key} is not in the API's description"));
    }
    let parameters: Vec<_> = calls[method]["parameters"].as_array().into_iter().flatten().map(resolve).collect();
    request.url.query_pairs().find_map(|(name, value)| {
        let allows = |parameter: &Value| {
            parameter["schema"]["enum"].as_array().is_none_or(|values| values.contains(&value.as_ref().into()))
        };
        let is_described = parameters
            .iter()
            .any(|parameter| parameter["in"] == "query" && parameter["name"] == *name && allows(parameter));
        (!is_described).then(|| format!("{name}={value} is not in the API's description"))
    })
}

/// A key of `value`, at any depth, that `schema` does not have.
fn undescribed(value: &Value, schema: &Value) -> Option<String> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| undescribed(item, &schema["items"])),
        Value::Object(fields) => fields.iter().find_map(|(key, field)| match schema["properties"].get(key) {
            Some(schema) if schema["$ref"].is_string() => {
                undescribed(field, DESCRIPTION.as_ref()?.pointer(&schema["$ref"].as_str()?[1..])?)
            }
            Some(schema) => undescribed(field, schema),
            None => Some(key.clone()),
        }),
        _ => None,
    }
}
