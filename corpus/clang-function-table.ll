; ModuleID = 'function-table.cu'
source_filename = "function-table.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@operations = dso_local local_unnamed_addr addrspace(1) externally_initialized global [4 x i32 (i32, i32)*] [i32 (i32, i32)* @_Z3addii, i32 (i32, i32)* @_Z8multiplyii, i32 (i32, i32)* @_Z5shiftii, i32 (i32, i32)* @_Z6largerii], align 8

; Function Attrs: norecurse nounwind readnone
define dso_local i32 @_Z3addii(i32 %a, i32 %b) #0 {
entry:
  %add = add nsw i32 %b, %a
  ret i32 %add
}

; Function Attrs: norecurse nounwind readnone
define dso_local i32 @_Z8multiplyii(i32 %a, i32 %b) #0 {
entry:
  %mul = mul nsw i32 %b, %a
  ret i32 %mul
}

; Function Attrs: norecurse nounwind readnone
define dso_local i32 @_Z5shiftii(i32 %a, i32 %b) #0 {
entry:
  %and = and i32 %b, 31
  %shl = shl i32 %a, %and
  ret i32 %shl
}

; Function Attrs: norecurse nounwind readnone
define dso_local i32 @_Z6largerii(i32 %a, i32 %b) #0 {
entry:
  %cmp = icmp sgt i32 %a, %b
  %cond = select i1 %cmp, i32 %a, i32 %b
  ret i32 %cond
}

; Function Attrs: convergent nounwind
define dso_local void @interpret(i8* nocapture readonly %program, i32 %length, i32* nocapture %values) local_unnamed_addr #1 {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !4
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !5
  %mul = mul nsw i32 %1, %0
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !6
  %add = add nuw nsw i32 %mul, %2
  %3 = zext i32 %add to i64
  %arrayidx = getelementptr inbounds i32, i32* %values, i64 %3
  %4 = load i32, i32* %arrayidx, align 4, !tbaa !7
  %cmp36 = icmp sgt i32 %length, 0
  br i1 %cmp36, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.body, %entry
  %top.0.lcssa = phi i32 [ %4, %entry ], [ %call, %for.body ]
  store i32 %top.0.lcssa, i32* %arrayidx, align 4, !tbaa !7
  ret void

for.body:                                         ; preds = %entry, %for.body
  %top.039 = phi i32 [ %call, %for.body ], [ %4, %entry ]
  %pc.038 = phi i32 [ %inc, %for.body ], [ 0, %entry ]
  %below.037 = phi i32 [ %call15, %for.body ], [ %add, %entry ]
  %5 = zext i32 %pc.038 to i64
  %arrayidx2 = getelementptr inbounds i8, i8* %program, i64 %5
  %6 = load i8, i8* %arrayidx2, align 1, !tbaa !11
  %7 = and i8 %6, 3
  %idxprom3 = zext i8 %7 to i64
  %arrayidx434 = getelementptr inbounds [4 x i32 (i32, i32)*], [4 x i32 (i32, i32)*] addrspace(1)* @operations, i64 0, i64 %idxprom3
  %arrayidx4 = addrspacecast i32 (i32, i32)* addrspace(1)* %arrayidx434 to i32 (i32, i32)**
  %8 = load i32 (i32, i32)*, i32 (i32, i32)** %arrayidx4, align 8, !tbaa !12
  %call = tail call i32 %8(i32 %top.039, i32 %below.037) #3
  %9 = load i8, i8* %arrayidx2, align 1, !tbaa !11
  %conv7 = zext i8 %9 to i32
  %10 = lshr i32 %conv7, 2
  %and8 = and i32 %10, 3
  %11 = zext i32 %and8 to i64
  %arrayidx1035 = getelementptr inbounds [4 x i32 (i32, i32)*], [4 x i32 (i32, i32)*] addrspace(1)* @operations, i64 0, i64 %11
  %arrayidx10 = addrspacecast i32 (i32, i32)* addrspace(1)* %arrayidx1035 to i32 (i32, i32)**
  %12 = load i32 (i32, i32)*, i32 (i32, i32)** %arrayidx10, align 8, !tbaa !12
  %13 = lshr i32 %conv7, 4
  %call15 = tail call i32 %12(i32 %top.039, i32 %13) #3
  %inc = add nuw nsw i32 %pc.038, 1
  %exitcond = icmp eq i32 %inc, %length
  br i1 %exitcond, label %for.cond.cleanup, label %for.body, !llvm.loop !14
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #2

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #2

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #2

attributes #0 = { norecurse nounwind readnone "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { convergent nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #2 = { nounwind readnone }
attributes #3 = { convergent nounwind }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1, !2}
!llvm.ident = !{!3}

!0 = !{void (i8*, i32, i32*)* @interpret, !"kernel", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!3 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!4 = !{i32 0, i32 2147483647}
!5 = !{i32 1, i32 1025}
!6 = !{i32 0, i32 1024}
!7 = !{!8, !8, i64 0}
!8 = !{!"int", !9, i64 0}
!9 = !{!"omnipotent char", !10, i64 0}
!10 = !{!"Simple C++ TBAA"}
!11 = !{!9, !9, i64 0}
!12 = !{!13, !13, i64 0}
!13 = !{!"any pointer", !9, i64 0}
!14 = distinct !{!14, !15}
!15 = !{!"llvm.loop.unroll.disable"}
