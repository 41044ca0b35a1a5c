//! Reads a T1 file by writing the TOML spec that it stands for. Launch sizes follow Kernel Tuner
//! where the file has a `ProblemSize`, and KTT where it has not.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::node::Parsed;
use super::{Mistake, Source, Span};
use crate::space::expr::{Expr, MAX_LIST, Scope};
use crate::value::Value;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File {
    configuration_space: Space,
    kernel_specification: Kernel,
    #[serde(default)]
    budget: Vec<Budget>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Space {
    tuning_parameters: Vec<Parameter>,
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Parameter {
    name: String,
    values: Json,
    #[serde(default)]
    default: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Condition {
    expression: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Budget {
    r#type: String,
    budget_value: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Kernel {
    language: String,
    kernel_name: String,
    kernel_file: String,
    #[serde(default)]
    global_size: BTreeMap<String, Json>,
    #[serde(default)]
    local_size: BTreeMap<String, Json>,
    global_size_type: Option<String>,
    problem_size: Option<Json>,
    grid_div_x: Option<Vec<Json>>,
    grid_div_y: Option<Vec<Json>>,
    grid_div_z: Option<Vec<Json>>,
    compiler_options: Option<Vec<String>>,
    shared_memory: Option<Json>,
    arguments: Option<Vec<Argument>>,
    reference_arguments: Option<Vec<Argument>>,
}

/// An argument, or what is expected of one.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Argument {
    name: Option<String>,
    r#type: Option<String>,
    memory_type: Option<String>,
    mem_type: Option<String>,
    size: Option<Json>,
    access_type: Option<String>,
    output: Option<Json>,
    fill_type: Option<String>,
    fill_value: Option<Json>,
    data_source: Option<String>,
    random_seed: Option<u32>,
    target_name: Option<String>,
    validation_method: Option<String>,
    validation_threshold: Option<f64>,
}

struct Translator<'a> {
    text: &'a str,
    /// A parameter's name is its value in a configuration.
    configuration: Scope,
    /// A parameter's name is its whole list, as in a buffer's size.
    lists: Scope,
}

/// Gives the spec, and the same without a baseline, for when the defaults break a condition.
pub fn translate(source: &Source) -> Parsed<[String; 2]> {
    let file: File = serde_json::from_str(&source.text).map_err(|e| not_t1(&source.text, &e))?;
    let mut translator = Translator {
        text: &source.text,
        configuration: Scope::default(),
        lists: Scope::default(),
    };
    let mut spec = translator.space(&file.configuration_space)?;
    spec["kernel"] = translator.kernel(&file.kernel_specification)?;
    if let Some(budget) = file.budget.first() {
        let unit = match budget.r#type.as_str() {
            "TuningDuration" => "s",
            "ConfigurationFraction" => "/1",
            _ => "",
        };
        spec["measure"] = json!({ "budget": format!("{}{unit}", budget.budget_value) });
    }
    let write =
        |spec: &Json| toml::to_string(spec).map_err(|error| Mistake::new(0..0, error.to_string()));
    let with_baseline = write(&spec)?;
    spec["baseline"] = json!({});
    Ok([with_baseline, write(&spec)?])
}

fn not_t1(text: &str, error: &serde_json::Error) -> Mistake {
    let before = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let at = before.map(str::len).sum::<usize>() + error.column();
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Mistake::new(
        at.saturating_sub(1)..at,
        format!("this is not a T1 file: {cause}"),
    )
}

fn axes(sizes: &BTreeMap<String, Json>) -> [String; 3] {
    ["X", "Y", "Z"].map(|axis| sizes.get(axis).map_or("1".to_owned(), written))
}

/// T1 has expressions in strings, and bare numbers in the same places.
fn written(json: &Json) -> String {
    json.as_str()
        .map_or_else(|| json.to_string(), str::to_owned)
}

impl Translator<'_> {
    /// Where a string stands in the file.
    fn find(&self, string: &str) -> Span {
        let quote = self.text.find(&format!("\"{string}\""));
        quote.map_or(0..0, |quote| quote + 1..quote + 1 + string.len())
    }

    fn mistake(&self, about: &str, message: impl Into<String>) -> Mistake {
        Mistake::new(self.find(about), message)
    }

    fn parse(&self, text: &str, scope: &Scope) -> Parsed<Expr> {
        Expr::parse(text, scope).map_err(|error| Mistake::of_syntax(self.find(text), error))
    }

    fn evaluate(&self, text: &str, scope: &Scope) -> Parsed<Vec<Value>> {
        self.parse(text, scope)?
            .eval_list(&[])
            .map_err(|error| self.mistake(text, error.to_string()))
    }

    fn space(&mut self, space: &Space) -> Parsed<Json> {
        let mut spec = json!({ "kernel": {}, "params": {}, "constraints": {}, "baseline": {} });
        let mut count = 0;
        for Parameter {
            name,
            values,
            default,
        } in &space.tuning_parameters
        {
            if self.lists.get(name).is_some() {
                return Err(self.mistake(name, format!("`{name}` is defined twice")));
            }
            let values = self.evaluate(&written(values), &Scope::default())?;
            count += values.len();
            if count > MAX_LIST {
                let message = format!("a T1 file is limited to {MAX_LIST} values");
                return Err(self.mistake(name, message));
            }
            self.configuration.add_slot(name);
            self.lists.define(name, Expr::constant_list(&values));
            spec["params"][name] = json!(values);
            // Files have it as `16`, `16.0`, `"16"` and `[16]`.
            let default = written(default.get(0).unwrap_or(default));
            let is_default = |value: &&Value| {
                written(&json!(value)) == default
                    || matches!(value, Value::Bool(own) if default.to_lowercase().parse() == Ok(*own))
                    || default
                        .parse()
                        .is_ok_and(|number| value.as_f64() == Some(number))
            };
            if let Some(value) = values.iter().find(is_default) {
                spec["baseline"][name] = json!(value);
            }
        }
        for Condition { expression } in &space.conditions {
            self.parse(expression, &self.configuration)?;
            spec["constraints"][expression] = json!(expression);
        }
        Ok(spec)
    }

    fn kernel(&mut self, kernel: &Kernel) -> Parsed<Json> {
        let api = kernel.language.to_lowercase();
        if !["opencl", "cuda"].contains(&api.as_str()) {
            return Err(self.mistake(&kernel.language, "tunewright runs OpenCL and CUDA kernels"));
        }
        let mut table =
            json!({ "api": api, "source": kernel.kernel_file, "name": kernel.kernel_name });
        let mut options = kernel.compiler_options.clone().unwrap_or_default();
        if let Some(problem) = &kernel.problem_size {
            self.launch_as_kernel_tuner(kernel, problem, &mut table)?;
            // Kernels written for Kernel Tuner ask for this, to leave out their own defaults.
            options.push("-Dkernel_tuner=1".to_owned());
        } else {
            self.launch_as_ktt(kernel, &mut table)?;
        }
        table["options"] = json!(options);
        if let Some(bytes) = &kernel.shared_memory {
            table["shared_memory"] = bytes.clone();
        }

        let mut arguments = Vec::new();
        for (at, argument) in kernel.arguments.iter().flatten().enumerate() {
            arguments.push(self.argument(argument, at)?);
        }
        for reference in kernel.reference_arguments.iter().flatten() {
            let name = reference.target_name.clone().unwrap_or_default();
            let target = arguments
                .iter_mut()
                .find(|argument| argument["name"] == name)
                .ok_or_else(|| self.mistake(&name, "there is no such argument"))?;
            let content = self.content(reference)?;
            target["expected"] = content.get("file").cloned().unwrap_or(content);
            if let Some(threshold) = reference.validation_threshold {
                let is_relative =
                    reference.validation_method.as_deref() == Some("SideBySideRelativeComparison");
                target["tolerance"] =
                    json!({ if is_relative { "relative" } else { "absolute" }: threshold });
            }
        }
        table["arguments"] = json!(arguments);
        Ok(table)
    }

    fn launch_as_kernel_tuner(
        &mut self,
        kernel: &Kernel,
        problem: &Json,
        table: &mut Json,
    ) -> Parsed<()> {
        let mut extents = Vec::new();
        for extent in (problem.as_array()).map_or(std::slice::from_ref(problem), Vec::as_slice) {
            extents.extend(self.evaluate(&written(extent), &Scope::default())?);
            if extents.len() > 3 {
                return Err(self.mistake("ProblemSize", "a launch has at most three dimensions"));
            }
        }
        (self.lists).define("ProblemSize", Expr::constant_list(&extents));
        let (mut grid, mut local) = (Vec::new(), axes(&kernel.local_size));
        let divisors = [&kernel.grid_div_x, &kernel.grid_div_y, &kernel.grid_div_z];
        for (at, (axis, usual)) in [("x", "256"), ("y", "1"), ("z", "1")].iter().enumerate() {
            let block = Some(format!("block_size_{axis}"))
                .filter(|name| self.configuration.get(name).is_some());
            if block.is_some() || self.parse(&local[at], &self.configuration).is_err() {
                local[at] = block.as_deref().unwrap_or(usual).to_owned();
            }
            let factors = divisors[at].iter().flatten();
            let factors = Vec::from_iter(factors.map(|factor| format!("({})", written(factor))));
            let divisor = match factors.is_empty() {
                true => block.unwrap_or("1".to_owned()),
                false => factors.join(" * "),
            };
            self.parse(&divisor, &self.configuration)?;
            let extent = extents.get(at).unwrap_or(&Value::Int(1));
            grid.push(format!("ceil({extent} / ({divisor}))"));
        }
        (table["grid"], table["local"]) = (json!(grid), json!(local));
        Ok(())
    }

    fn launch_as_ktt(&self, kernel: &Kernel, table: &mut Json) -> Parsed<()> {
        let (global, local) = (axes(&kernel.global_size), axes(&kernel.local_size));
        for size in global.iter().chain(&local) {
            self.parse(size, &self.configuration)?;
        }
        let unit = kernel.global_size_type.as_ref().unwrap_or(&kernel.language);
        let in_threads = unit.eq_ignore_ascii_case("OpenCL");
        table[if in_threads { "global" } else { "grid" }] = json!(global);
        table["local"] = json!(local);
        Ok(())
    }

    fn argument(&self, argument: &Argument, at: usize) -> Parsed<Json> {
        let stated = argument.r#type.as_deref().unwrap_or("float");
        let memory = argument.memory_type.as_deref().unwrap_or("Vector");
        let kind = stated.trim_end_matches(|c: char| c.is_ascii_digit());
        let (element, width) = match (kind, &stated[kind.len()..]) {
            ("bool", "") => ("u8".to_owned(), 1),
            ("int" | "uint", bits @ ("8" | "16" | "32" | "64")) => {
                (format!("{}{bits}", &kind[..1]), 1)
            }
            ("int" | "uint" | "half" | "float" | "double", "") => (kind.to_owned(), 1),
            ("half" | "float" | "double", width @ ("2" | "4" | "8" | "16"))
                if memory != "Scalar" =>
            {
                (kind.to_owned(), width.parse().unwrap_or(1))
            }
            _ => return Err(self.mistake(stated, "tunewright cannot pass this type")),
        };
        let name = argument
            .name
            .clone()
            .unwrap_or_else(|| format!("argument{}", at + 1));
        if memory == "Scalar" {
            return Ok(
                json!({ "name": name, "type": element, "value": argument.fill_value.clone().unwrap_or(json!(0)) }),
            );
        }
        let size = argument.size.as_ref().map(written);
        if memory == "Local" {
            return Ok(
                json!({ "name": name, "type": element, "memory": "local", "length": format!("({}) * {width}", size.unwrap_or_default()) }),
            );
        }
        let mut table = self.content(argument)?;
        (table["name"], table["type"]) = (json!(name), json!(element));
        if let Some(size) = size {
            let length = self
                .parse(&size, &self.lists)?
                .eval_size(&[])
                .map_err(|error| self.mistake(&size, error.to_string()))?;
            table["length"] = json!(length.saturating_mul(width));
        }
        let is_output = argument
            .output
            .as_ref()
            .is_some_and(|output| *output == 1 || *output == true);
        match argument.access_type.as_deref() {
            Some("WriteOnly") => table["access"] = json!("write"),
            Some("ReadOnly") if !is_output => table["access"] = json!("read"),
            _ => {}
        }
        match (memory, argument.mem_type.as_deref()) {
            ("Symbol", _) => table["memory"] = json!("constant"),
            (_, Some("Constant")) => table["memory"] = json!("constant_and_global"),
            _ => {}
        }
        Ok(table)
    }

    fn content(&self, argument: &Argument) -> Parsed<Json> {
        Ok(match (argument.fill_type.as_deref().unwrap_or("Constant"), &argument.data_source) {
            ("Constant", _) => json!({ "fill": argument.fill_value.clone().unwrap_or(json!(0)) }),
            ("Random", _) => argument.random_seed.map_or(json!({ "fill": "random" }), |seed| json!({ "fill": "random", "seed": seed })),
            ("Generator", Some(formula)) => json!({ "fill": formula }),
            ("BinaryRaw", Some(path)) => json!({ "file": path }),
            (other, _) => return Err(self.mistake(other, "tunewright fills a buffer by Constant, Random, or Generator or BinaryRaw with a DataSource")),
        })
    }
}
