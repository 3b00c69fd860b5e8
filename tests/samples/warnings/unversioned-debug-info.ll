; Debug information with no version, which the reader drops with a warning.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @old_debug(ptr %p) !dbg !2 {
  store i32 1, ptr %p, !dbg !5
  ret void, !dbg !5
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "old.c", directory: "/")
!2 = distinct !DISubprogram(name: "old_debug", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DISubroutineType(types: !4)
!4 = !{null}
!5 = !DILocation(line: 2, scope: !2)
