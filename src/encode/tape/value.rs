//! Writes values that need per-value handling: inputs of parsers and converters, large integers and `json`.

use jiter::{Jiter, Peek};

use super::buffer::{Constant, Converter, Tag, TapeBuffer};
use super::plan::ValuePlan;
use crate::decode::batch::{Column, Values};
use crate::encode::bigint::{BigintMode, create_unsafe_number_error};
use crate::encode::json_cell::{StringMode, increment_depth, visit_json_cell};
use crate::encode::number::{MAX_SAFE_INTEGER, is_integer_literal, parse_exact_double};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct ValueWriter {
    pub bigint: BigintMode,
    pub is_json_safe: bool,
}

impl ValueWriter {
    /// Writes the non-NULL value at `index`.
    pub fn write(&self, tape: &mut TapeBuffer, plan: &ValuePlan, column: &Column, index: usize) -> Result<()> {
        match (plan, &column.values) {
            (ValuePlan::Parser { converter, json_writer }, _) => {
                tape.push_tag(Tag::Convert, *converter);
                tape.push_text(&json_writer.format_text(column, index)?);
            }
            (ValuePlan::Date(plan), Values::Text(strings)) => plan.write(tape, strings.get(index))?,
            // JSON null also becomes `null`, but `insert` can distinguish it from SQL NULL.
            (ValuePlan::Json, Values::Text(strings)) if strings.get(index) == "null" => {
                tape.push_converter(Converter::JsonNull);
                tape.push_constant(Constant::Null);
            }
            (ValuePlan::Json, Values::Text(strings)) | (_, Values::Json(strings)) => {
                let checkpoint = tape.create_checkpoint();
                let is_json = visit_json_cell(strings.get_bytes(index), |json, peek, string_mode| {
                    tape.restore_checkpoint(checkpoint);
                    self.write_json(tape, json, peek, string_mode, 0)
                })?;
                if !is_json {
                    tape.restore_checkpoint(checkpoint);
                    tape.push_text(strings.get(index));
                }
            }
            (_, Values::Text(strings)) => {
                if matches!(plan, ValuePlan::Binary) {
                    tape.push_converter(Converter::Base64);
                }
                tape.push_text(strings.get(index));
            }
            (_, Values::Int(values)) => {
                let value = values[index];
                let is_always_converted =
                    matches!((plan, self.bigint), (ValuePlan::Bigint, BigintMode::Bigint | BigintMode::String));
                if is_always_converted || value.unsigned_abs() > MAX_SAFE_INTEGER {
                    self.write_digits(tape, itoa::Buffer::new().format(value))?;
                } else {
                    tape.push_int(value);
                }
            }
            (ValuePlan::JsonSafeFloat, Values::Float(values)) if is_negative_zero(values[index]) => {
                tape.push_text("-0")
            }
            (ValuePlan::WireFloat | ValuePlan::JsonSafeFloat, Values::Float(values)) if !values[index].is_finite() => {
                tape.push_text(ryu_js::Buffer::new().format(values[index]));
            }
            (_, Values::Float(values)) => tape.push_float(values[index]),
            _ => return Err(Error::internal("the values of a column do not match its type")),
        }
        Ok(())
    }

    /// Writes a number that a double cannot represent exactly.
    fn write_digits(&self, tape: &mut TapeBuffer, digits: &str) -> Result<()> {
        if self.bigint == BigintMode::Number {
            return Err(create_unsafe_number_error(digits));
        }
        if self.bigint == BigintMode::Bigint && is_integer_literal(digits.as_bytes()) {
            tape.push_converter(Converter::Bigint);
        }
        tape.push_text(digits);
        Ok(())
    }

    fn write_json(
        &self,
        tape: &mut TapeBuffer,
        json: &mut Jiter,
        peek: Peek,
        string_mode: StringMode,
        depth: usize,
    ) -> Result<()> {
        let write_string = |tape: &mut TapeBuffer, text: &str| {
            if let StringMode::Escaped = string_mode {
                tape.push_converter(Converter::Unescape);
            }
            tape.push_text(text);
        };
        match peek {
            Peek::Null => {
                json.known_null()?;
                tape.push_constant(Constant::Null);
            }
            Peek::True | Peek::False => tape.push_boolean(json.known_bool(peek)?),
            Peek::String => write_string(tape, json.known_str()?),
            Peek::Array => {
                let depth = increment_depth(depth)?;
                let container_index = tape.open_container(Tag::Array);
                let mut next = json.known_array()?;
                while let Some(peek) = next {
                    tape.increment_item_count(container_index);
                    self.write_json(tape, json, peek, string_mode, depth)?;
                    next = json.array_step()?;
                }
            }
            Peek::Object => {
                let depth = increment_depth(depth)?;
                let container_index = tape.open_container(Tag::Object);
                let mut next = json.known_object()?;
                while let Some(key) = next {
                    tape.increment_item_count(container_index);
                    write_string(tape, key);
                    let peek = json.peek()?;
                    self.write_json(tape, json, peek, string_mode, depth)?;
                    next = json.next_key()?;
                }
            }
            _ => {
                let number = json.known_number_bytes(peek)?;
                match parse_exact_double(number) {
                    Some(value) if self.is_json_safe && is_negative_zero(value) => tape.push_text("-0"),
                    Some(value) => tape.push_float(value),
                    None => self.write_digits(tape, &String::from_utf8_lossy(number))?,
                }
            }
        }
        Ok(())
    }
}

pub fn is_negative_zero(value: f64) -> bool {
    value.to_bits() == (-0.0_f64).to_bits()
}
