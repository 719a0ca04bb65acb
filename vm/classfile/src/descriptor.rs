//! Field and method descriptors (JVMS 4.3).

/// A type as the operand stack knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    pub const fn slots(self) -> usize {
        if matches!(self, Kind::Long | Kind::Double) { 2 } else { 1 }
    }
}

/// A type as a field, an array element or a result has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BasicType {
    Boolean,
    Char,
    Float,
    Double,
    Byte,
    Short,
    Int,
    Long,
    Void,
    Reference,
}

impl BasicType {
    /// In the order of the enum, which is that of `newarray`'s codes.
    pub const PRIMITIVES: [BasicType; 9] = {
        use BasicType::*;
        [Boolean, Char, Float, Double, Byte, Short, Int, Long, Void]
    };

    /// The type that a valid field descriptor, or `V`, names.
    pub fn of(descriptor: &str) -> BasicType {
        let position = b"ZCFDBSIJV".iter().position(|letter| descriptor.as_bytes().first() == Some(letter));
        position.map_or(BasicType::Reference, |position| Self::PRIMITIVES[position])
    }

    pub fn letter(self) -> char {
        b"ZCFDBSIJVL"[self as usize].into()
    }

    /// The keyword in Java source.
    pub fn name(self) -> &'static str {
        ["boolean", "char", "float", "double", "byte", "short", "int", "long", "void", "object"][self as usize]
    }

    /// `None` for void.
    pub const fn kind(self) -> Option<Kind> {
        match self {
            BasicType::Void => None,
            BasicType::Long => Some(Kind::Long),
            BasicType::Float => Some(Kind::Float),
            BasicType::Double => Some(Kind::Double),
            BasicType::Reference => Some(Kind::Reference),
            _ => Some(Kind::Int),
        }
    }

    pub fn slots(self) -> usize {
        self.kind().map_or(0, Kind::slots)
    }
}

/// Splits a field descriptor from the front of `text`.
fn split_field(text: &str) -> Option<(&str, &str)> {
    let dimensions = text.bytes().take_while(|&byte| byte == b'[').count();
    let length = match text.as_bytes().get(dimensions)? {
        b'L' => text.bytes().position(|byte| byte == b';').filter(|&end| end > dimensions + 1)?,
        b'Z' | b'C' | b'F' | b'D' | b'B' | b'S' | b'I' | b'J' => dimensions,
        _ => return None,
    };
    (dimensions <= 255).then(|| text.split_at(length + 1))
}

pub fn is_field_descriptor(text: &str) -> bool {
    split_field(text).is_some_and(|(_, rest)| rest.is_empty())
}

/// The name of the class or array that a field descriptor names.
pub fn class_name_in(descriptor: &str) -> &str {
    descriptor.strip_prefix('L').and_then(|name| name.strip_suffix(';')).unwrap_or(descriptor)
}

/// The type that a valid field descriptor, or `V`, names, as Java source spells it.
pub fn in_source_form(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let name = match BasicType::of(element) {
        BasicType::Reference => class_name_in(element).replace('/', "."),
        primitive => primitive.name().into(),
    };
    name + &"[]".repeat(descriptor.len() - element.len())
}

/// The name that `Class.forName` takes for a type such as `int[]` or `java/lang/String`.
pub fn binary_name(source_form: &str) -> String {
    let element = source_form.trim_end_matches("[]");
    let (brackets, class) = ("[".repeat((source_form.len() - element.len()) / 2), element.replace('/', "."));
    match BasicType::PRIMITIVES.iter().find(|primitive| primitive.name() == element) {
        _ if brackets.is_empty() => class,
        Some(primitive) => format!("{brackets}{}", primitive.letter()),
        None => format!("{brackets}L{class};"),
    }
}

/// A valid method descriptor.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    parameters: &'a str,
    /// A field descriptor, or `V`.
    pub result: &'a str,
    /// The slots that the parameters take, without a receiver.
    pub parameter_slots: usize,
}

impl<'a> Signature<'a> {
    pub fn parse(descriptor: &'a str) -> Option<Signature<'a>> {
        let inside = descriptor.strip_prefix('(')?;
        let (mut rest, mut parameter_slots) = (inside, 0);
        while let Some((parameter, after)) = split_field(rest) {
            parameter_slots += if matches!(parameter, "J" | "D") { 2 } else { 1 };
            rest = after;
        }
        let result = rest.strip_prefix(')').filter(|&result| result == "V" || is_field_descriptor(result))?;
        Some(Signature { parameters: &inside[..inside.len() - rest.len()], result, parameter_slots })
    }

    /// The field descriptor of each parameter.
    pub fn parameters(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut rest = self.parameters;
        std::iter::from_fn(move || {
            let (parameter, after) = split_field(rest)?;
            rest = after;
            Some(parameter)
        })
    }

    pub fn parameter_kinds(&self) -> impl Iterator<Item = Kind> + use<'a> {
        self.parameters().filter_map(|parameter| BasicType::of(parameter).kind())
    }

    pub fn result_type(&self) -> BasicType {
        BasicType::of(self.result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_splits_into_parameters_and_result() {
        let signature = Signature::parse("(J[[La)b;Z)[D").unwrap();
        assert_eq!(signature.parameters().collect::<Vec<_>>(), ["J", "[[La)b;", "Z"]);
        assert_eq!((signature.parameter_slots, signature.result), (4, "[D"));
    }

    #[test]
    fn a_type_in_source_form_has_a_binary_name() {
        let names = ["int[][]", "a.B[]", "a/B$C", "[I"].map(binary_name);
        assert_eq!(names, ["[[I", "[La.B;", "a.B$C", "[I"]);
    }

    #[test]
    fn malformed_signatures_are_refused() {
        for text in ["", "()", "(V)V", "(L;)V", "(La)V", "()VV", "([)V", "I"] {
            assert!(Signature::parse(text).is_none(), "{text}");
        }
    }
}
