; ModuleID = 'debug-info.cu'
source_filename = "debug-info.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.Range = type { float, float }

; Function Attrs: convergent nounwind
define dso_local void @remap(float* nocapture %values, %struct.Range* nocapture readonly %range, float (float)* nocapture %ease) local_unnamed_addr #0 !dbg !9 {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !dbg !11, !range !12
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !dbg !11, !range !13
  %mul = mul nsw i32 %1, %0, !dbg !11
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !11, !range !14
  %add = add nuw nsw i32 %mul, %2, !dbg !11
  %3 = zext i32 %add to i64, !dbg !15
  %arrayidx = getelementptr inbounds float, float* %values, i64 %3, !dbg !15
  %4 = load float, float* %arrayidx, align 4, !dbg !15, !tbaa !16
  %call = tail call float %ease(float %4) #2, !dbg !20
  %low.i = getelementptr inbounds %struct.Range, %struct.Range* %range, i64 0, i32 0, !dbg !21
  %5 = load float, float* %low.i, align 4, !dbg !21, !tbaa !24
  %high.i = getelementptr inbounds %struct.Range, %struct.Range* %range, i64 0, i32 1, !dbg !26
  %6 = load float, float* %high.i, align 4, !dbg !26, !tbaa !27
  %sub.i = fsub contract float %6, %5, !dbg !28
  %mul.i = fmul contract float %call, %sub.i, !dbg !29
  %add.i = fadd contract float %5, %mul.i, !dbg !30
  store float %add.i, float* %arrayidx, align 4, !dbg !31, !tbaa !16
  ret void, !dbg !32
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

attributes #0 = { convergent nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { nounwind readnone }
attributes #2 = { convergent nounwind }

!llvm.dbg.cu = !{!0}
!nvvm.annotations = !{!3}
!llvm.module.flags = !{!4, !5, !6, !7}
!llvm.ident = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, producer: "clang version 8.0.0 (tags/RELEASE_800/final)", isOptimized: true, runtimeVersion: 0, emissionKind: DebugDirectivesOnly, enums: !2, nameTableKind: None)
!1 = !DIFile(filename: "debug-info.cu", directory: ".")
!2 = !{}
!3 = !{void (float*, %struct.Range*, float (float)*)* @remap, !"kernel", i32 1}
!4 = !{i32 2, !"Dwarf Version", i32 2}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 1, !"wchar_size", i32 4}
!7 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!8 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!9 = distinct !DISubprogram(name: "remap", scope: !1, file: !1, line: 12, type: !10, scopeLine: 12, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !2)
!10 = !DISubroutineType(types: !2)
!11 = !DILocation(line: 13, column: 11, scope: !9)
!12 = !{i32 0, i32 2147483647}
!13 = !{i32 1, i32 1025}
!14 = !{i32 0, i32 1024}
!15 = !DILocation(line: 14, column: 22, scope: !9)
!16 = !{!17, !17, i64 0}
!17 = !{!"float", !18, i64 0}
!18 = !{!"omnipotent char", !19, i64 0}
!19 = !{!"Simple C++ TBAA"}
!20 = !DILocation(line: 14, column: 17, scope: !9)
!21 = !DILocation(line: 9, column: 17, scope: !22, inlinedAt: !23)
!22 = distinct !DISubprogram(name: "blend", scope: !1, file: !1, line: 8, type: !10, scopeLine: 8, flags: DIFlagPrototyped, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !2)
!23 = distinct !DILocation(line: 15, column: 15, scope: !9)
!24 = !{!25, !17, i64 0}
!25 = !{!"_ZTS5Range", !17, i64 0, !17, i64 4}
!26 = !DILocation(line: 9, column: 31, scope: !22, inlinedAt: !23)
!27 = !{!25, !17, i64 4}
!28 = !DILocation(line: 9, column: 36, scope: !22, inlinedAt: !23)
!29 = !DILocation(line: 9, column: 50, scope: !22, inlinedAt: !23)
!30 = !DILocation(line: 9, column: 21, scope: !22, inlinedAt: !23)
!31 = !DILocation(line: 15, column: 13, scope: !9)
!32 = !DILocation(line: 16, column: 1, scope: !9)
