//! NVRTC, which compiles CUDA C++ and is installed apart from the driver.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::{env, ptr};

use dlopen2::raw::Library;
use dlopen2::wrapper::{Container, WrapperApi};

use crate::target::kernel::driver::{Source, build_failed};
use crate::target::kernel::protocol::Trouble;

type Program = *mut c_void;

const NAMES: [&str; 4] = [
    "libnvrtc.so.13",
    "libnvrtc.so.12",
    "libnvrtc.so.11.2",
    "libnvrtc.so",
];

/// The C library's headers that kernels include, and the text that stands in for each.
const STANDARD_HEADERS: [&str; 8] = [
    "assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib",
];
const STAND_IN: &str = include_str!("standard.h");

/// NVRTC seeks headers beside this before anywhere else, so it is in no folder that exists.
const PROGRAM_NAME: &CStr = c"/tunewright/kernel";

#[derive(WrapperApi)]
struct Api {
    #[dlopen2_name = "nvrtcVersion"]
    version: unsafe extern "C" fn(major: *mut c_int, minor: *mut c_int) -> c_int,
    #[dlopen2_name = "nvrtcCreateProgram"]
    create: unsafe extern "C" fn(
        program: *mut Program,
        source: *const c_char,
        name: *const c_char,
        headers: c_int,
        contents: *const *const c_char,
        names: *const *const c_char,
    ) -> c_int,
    #[dlopen2_name = "nvrtcDestroyProgram"]
    destroy: unsafe extern "C" fn(program: *mut Program) -> c_int,
    #[dlopen2_name = "nvrtcAddNameExpression"]
    add_name: unsafe extern "C" fn(program: Program, name: *const c_char) -> c_int,
    #[dlopen2_name = "nvrtcCompileProgram"]
    compile: unsafe extern "C" fn(
        program: Program,
        count: c_int,
        options: *const *const c_char,
    ) -> c_int,
    #[dlopen2_name = "nvrtcGetLoweredName"]
    lowered_name: unsafe extern "C" fn(
        program: Program,
        name: *const c_char,
        lowered: *mut *const c_char,
    ) -> c_int,
    #[dlopen2_name = "nvrtcGetProgramLogSize"]
    log_size: unsafe extern "C" fn(program: Program, size: *mut usize) -> c_int,
    #[dlopen2_name = "nvrtcGetProgramLog"]
    log: unsafe extern "C" fn(program: Program, log: *mut u8) -> c_int,
    #[dlopen2_name = "nvrtcGetCUBINSize"]
    cubin_size: unsafe extern "C" fn(program: Program, size: *mut usize) -> c_int,
    #[dlopen2_name = "nvrtcGetCUBIN"]
    cubin: unsafe extern "C" fn(program: Program, cubin: *mut u8) -> c_int,
}

pub struct Nvrtc {
    api: Container<Api>,
    /// NVRTC opens this by name alone, and finds it outside the search path only if it is loaded.
    _builtins: Option<Library>,
}

/// Machine code, and the kernel's symbol in it.
pub struct Cubin {
    pub bytes: Vec<u8>,
    pub symbol: CString,
}

/// Where the CUDA toolkit may be.
fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    named.chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}

impl Nvrtc {
    pub fn load() -> Result<Self, Trouble> {
        let folders = toolkits().flat_map(|toolkit| [toolkit.join("lib64"), toolkit.join("lib")]);
        let in_folder = |folder: PathBuf| {
            // SAFETY: the signatures above are those of nvrtc.h from CUDA 11.1 on.
            let api = NAMES
                .iter()
                .find_map(|name| unsafe { Container::load(folder.join(name)) }.ok())?;
            let mut nvrtc = Nvrtc {
                api,
                _builtins: None,
            };
            nvrtc._builtins =
                Library::open(folder.join(format!("libnvrtc-builtins.so.{}", nvrtc.version())))
                    .ok();
            Some(nvrtc)
        };
        // The empty folder stands for the system's search path.
        std::iter::once(PathBuf::new()).chain(folders).find_map(in_folder).ok_or_else(|| {
            Trouble::Unavailable("NVRTC, libnvrtc.so, is not installed; it comes apart from the driver. Install the CUDA toolkit or the Python package nvidia-cuda-nvrtc, and set CUDA_HOME or LD_LIBRARY_PATH to where it is.".to_owned())
        })
    }

    pub fn version(&self) -> String {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to live values.
        unsafe { self.api.version(&mut major, &mut minor) };
        format!("{major}.{minor}")
    }

    /// `architecture` is such as `sm_90`. Machine code loads far faster than PTX would.
    pub fn compile(&self, source: Source, architecture: &str) -> Result<Cubin, Trouble> {
        let names_one = source
            .options
            .iter()
            .any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture"));
        let target = (!names_one).then(|| format!("--gpu-architecture={architecture}"));
        let folders = source.include.iter().cloned().chain(
            toolkits().flat_map(|toolkit| [toolkit.join("include"), toolkit.join("include/cccl")]),
        );
        let includes = folders
            .filter(|folder| folder.is_dir())
            .map(|folder| format!("--include-path={}", folder.display()));
        // As in OpenCL C, a function that says nothing runs on the device.
        let options = source
            .options
            .iter()
            .cloned()
            .chain(target)
            .chain(includes)
            .chain(["--device-as-default-execution-space".to_owned()]);
        let c_text =
            |text: &str| CString::new(text).map_err(|error| build_failed(&error.to_string()));
        let headers = (STANDARD_HEADERS.iter())
            .flat_map(|name| [format!("{name}.h"), format!("c{name}")])
            .filter(|name| !source.include.iter().any(|own| own.join(name).is_file()));
        let [options, headers] = [Vec::from_iter(options), Vec::from_iter(headers)]
            .map(|texts| Result::<Vec<_>, _>::from_iter(texts.iter().map(|text| c_text(text))));
        let (options, headers, stand_in) = (options?, headers?, c_text(STAND_IN)?);
        let [pointers, header_names] = [&options, &headers]
            .map(|texts| Vec::from_iter(texts.iter().map(|text| text.as_ptr())));
        let header_texts = vec![stand_in.as_ptr(); headers.len()];
        let (text, name, api) = (c_text(source.text)?, c_text(source.name)?, &self.api);

        // SAFETY: every string outlives the program, each output has the size that NVRTC has just
        // given for it, and the lowered name is copied before the program is destroyed.
        unsafe {
            let (mut program, mut lowered, mut size) = (ptr::null_mut(), ptr::null(), 0);
            let compiled = api.create(
                &mut program,
                text.as_ptr(),
                PROGRAM_NAME.as_ptr(),
                headers.len() as c_int,
                header_texts.as_ptr(),
                header_names.as_ptr(),
            ) == 0
                && api.add_name(program, name.as_ptr()) == 0
                && api.compile(program, pointers.len() as c_int, pointers.as_ptr()) == 0
                && api.lowered_name(program, name.as_ptr(), &mut lowered) == 0;
            let outcome = if compiled {
                api.cubin_size(program, &mut size);
                let mut bytes = vec![0; size.max(1)];
                api.cubin(program, bytes.as_mut_ptr());
                Ok(Cubin {
                    bytes,
                    symbol: CStr::from_ptr(lowered).to_owned(),
                })
            } else {
                api.log_size(program, &mut size);
                let mut log = vec![0; size.max(1)];
                api.log(program, log.as_mut_ptr());
                Err(build_failed(
                    String::from_utf8_lossy(&log).trim_end_matches('\0'),
                ))
            };
            api.destroy(&mut program);
            outcome
        }
    }
}
