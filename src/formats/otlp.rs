//! The few messages of OTLP's traces that are used, with their field numbers and their JSON form.

use prost::Message;
use serde::{Deserialize, Serialize, Serializer};

pub const KIND_INTERNAL: i32 = 1;
pub const KIND_SERVER: i32 = 2;
pub const STATUS_ERROR: i32 = 2;

/// `ExportTraceServiceRequest`, for one resource and one scope.
#[derive(Clone, Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    #[prost(message, required, tag = "1")]
    #[serde(serialize_with = "list_of_one")]
    pub resource_spans: ResourceSpans,
}

#[derive(Clone, Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSpans {
    #[prost(message, required, tag = "1")]
    pub resource: Resource,
    #[prost(message, required, tag = "2")]
    #[serde(serialize_with = "list_of_one")]
    pub scope_spans: ScopeSpans,
}

#[derive(Clone, Message, Serialize)]
pub struct Resource {
    #[prost(message, repeated, tag = "1")]
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Message, Serialize)]
pub struct ScopeSpans {
    #[prost(message, required, tag = "1")]
    pub scope: Scope,
    #[prost(message, repeated, tag = "2")]
    pub spans: Vec<Span>,
}

#[derive(Clone, Message, Serialize)]
pub struct Scope {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub version: String,
}

#[derive(Clone, Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    #[prost(bytes = "vec", tag = "1")]
    #[serde(serialize_with = "in_hex")]
    pub trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    #[serde(serialize_with = "in_hex")]
    pub span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    #[serde(serialize_with = "in_hex", skip_serializing_if = "Vec::is_empty")]
    pub parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    pub name: String,
    #[prost(int32, tag = "6")]
    pub kind: i32,
    #[prost(fixed64, tag = "7")]
    #[serde(serialize_with = "in_quotes")]
    pub start_time_unix_nano: u64,
    #[prost(fixed64, tag = "8")]
    #[serde(serialize_with = "in_quotes")]
    pub end_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")]
    pub attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = "11")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    #[prost(message, optional, tag = "15")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

#[derive(Clone, Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[prost(fixed64, tag = "1")]
    #[serde(serialize_with = "in_quotes")]
    pub time_unix_nano: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "3")]
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Message, Serialize)]
pub struct Status {
    #[prost(int32, tag = "3")]
    pub code: i32,
}

/// `KeyValue`.
#[derive(Clone, Message, Serialize)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, required, tag = "2")]
    pub value: AnyValue,
}

#[derive(Clone, Message, Serialize)]
#[serde(transparent)]
pub struct AnyValue {
    #[prost(oneof = "Value", tags = "1, 2, 3, 5")]
    pub value: Option<Value>,
}

#[derive(Clone, prost::Oneof, Serialize)]
pub enum Value {
    #[prost(string, tag = "1")]
    #[serde(rename = "stringValue")]
    Text(String),
    #[prost(bool, tag = "2")]
    #[serde(rename = "boolValue")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    #[serde(rename = "intValue", serialize_with = "in_quotes")]
    Int(i64),
    #[prost(message, tag = "5")]
    #[serde(rename = "arrayValue")]
    Array(Array),
}

#[derive(Clone, Message, Serialize)]
pub struct Array {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<AnyValue>,
}

/// `ExportTraceServiceResponse`.
#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Response {
    #[prost(message, optional, tag = "1")]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PartialSuccess {
    #[prost(int64, tag = "1")]
    #[serde(deserialize_with = "quoted_or_not")]
    pub rejected_spans: i64,
    #[prost(string, tag = "2")]
    pub error_message: String,
}

/// `google.rpc.Status`, the body of a refusal.
#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Refusal {
    #[prost(string, tag = "2")]
    pub message: String,
}

impl Trace {
    pub fn spans(&mut self) -> &mut Vec<Span> {
        &mut self.resource_spans.scope_spans.spans
    }
}

/// Collects attributes. One without a value is left out, and a key's last value stays.
#[derive(Default)]
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub fn with(mut self, key: &str, value: Option<Value>) -> Self {
        if value.is_some() {
            self.0.retain(|attribute| attribute.key != key);
            let (key, value) = (key.into(), AnyValue { value });
            self.0.push(Attribute { key, value });
        }
        self
    }

    pub fn text(self, key: &str, text: Option<impl ToString>) -> Self {
        self.with(key, text.map(|text| Value::Text(text.to_string())))
    }

    pub fn int(self, key: &str, number: Option<impl TryInto<i64>>) -> Self {
        self.with(
            key,
            number.and_then(|it| it.try_into().ok()).map(Value::Int),
        )
    }

    pub fn texts(self, key: &str, texts: impl IntoIterator<Item = impl ToString>) -> Self {
        let texts = texts
            .into_iter()
            .map(|text| Some(Value::Text(text.to_string())));
        let values: Vec<_> = texts.map(|value| AnyValue { value }).collect();
        self.with(
            key,
            (!values.is_empty()).then_some(Value::Array(Array { values })),
        )
    }
}

fn list_of_one<S: Serializer>(one: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq([one])
}

fn in_hex<S: Serializer>(id: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&hex::encode(id))
}

fn in_quotes<S: Serializer>(number: &impl std::fmt::Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(number)
}

fn quoted_or_not<'de, D: serde::Deserializer<'de>>(from: D) -> Result<i64, D::Error> {
    let text = serde_json::Value::deserialize(from)?.to_string();
    (text.trim_matches('"').parse()).map_err(serde::de::Error::custom)
}
