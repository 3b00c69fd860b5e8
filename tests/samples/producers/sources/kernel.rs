// Needs no `core`, so any rustc builds it for nvptx64.
#![feature(no_core, lang_items, abi_ptx)]
#![no_core]
#![allow(internal_features)]

#[lang = "pointee_sized"]
pub trait PointeeSized {}
#[lang = "meta_sized"]
pub trait MetaSized: PointeeSized {}
#[lang = "sized"]
pub trait Sized: MetaSized {}
#[lang = "copy"]
pub trait Copy {}
impl Copy for f32 {}
impl Copy for u32 {}

#[repr(C)]
pub struct Pair(f32, u32);

#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn pick(which: u32, low: f32, high: f32) -> Pair {
    match which {
        0 => Pair(low, 1),
        _ => Pair(high, which),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn apply(out: *mut f32, which: u32, f: extern "C" fn(Pair) -> f32) {
    unsafe { *out = f(pick(which, 1.0, 2.0)) }
}
