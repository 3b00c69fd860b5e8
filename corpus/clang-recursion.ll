; ModuleID = 'recursion.cu'
source_filename = "recursion.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.Node = type { %struct.Node*, %struct.Node*, i32 }

; Function Attrs: noinline nounwind readonly
define dso_local i32 @_Z12add_childrenPK4Node(%struct.Node* readonly %node) local_unnamed_addr #0 {
entry:
  %tobool = icmp eq %struct.Node* %node, null
  br i1 %tobool, label %cond.end, label %cond.true

cond.true:                                        ; preds = %entry
  %value = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 2
  %0 = load i32, i32* %value, align 8, !tbaa !4
  %left = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 0
  %1 = load %struct.Node*, %struct.Node** %left, align 8, !tbaa !10
  %call = tail call i32 @_Z17subtract_childrenPK4Node(%struct.Node* %1) #3
  %right = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 1
  %2 = load %struct.Node*, %struct.Node** %right, align 8, !tbaa !11
  %call1 = tail call i32 @_Z17subtract_childrenPK4Node(%struct.Node* %2) #3
  %mul = mul nsw i32 %call1, %call
  %add = add nsw i32 %mul, %0
  br label %cond.end

cond.end:                                         ; preds = %entry, %cond.true
  %cond = phi i32 [ %add, %cond.true ], [ 1, %entry ]
  ret i32 %cond
}

; Function Attrs: noinline nounwind readonly
define dso_local i32 @_Z17subtract_childrenPK4Node(%struct.Node* readonly %node) local_unnamed_addr #0 {
entry:
  %tobool = icmp eq %struct.Node* %node, null
  br i1 %tobool, label %cond.end, label %cond.true

cond.true:                                        ; preds = %entry
  %value = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 2
  %0 = load i32, i32* %value, align 8, !tbaa !4
  %left = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 0
  %1 = load %struct.Node*, %struct.Node** %left, align 8, !tbaa !10
  %call = tail call i32 @_Z12add_childrenPK4Node(%struct.Node* %1) #3
  %right = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 1
  %2 = load %struct.Node*, %struct.Node** %right, align 8, !tbaa !11
  %call1 = tail call i32 @_Z12add_childrenPK4Node(%struct.Node* %2) #3
  %mul = mul nsw i32 %call1, %call
  %sub = sub nsw i32 %0, %mul
  br label %cond.end

cond.end:                                         ; preds = %entry, %cond.true
  %cond = phi i32 [ %sub, %cond.true ], [ 1, %entry ]
  ret i32 %cond
}

; Function Attrs: noinline nounwind readonly
define dso_local i32 @_Z6heightPK4Node(%struct.Node* readonly %node) local_unnamed_addr #0 {
entry:
  %tobool = icmp eq %struct.Node* %node, null
  br i1 %tobool, label %return, label %if.end

if.end:                                           ; preds = %entry
  %left1 = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 0
  %0 = load %struct.Node*, %struct.Node** %left1, align 8, !tbaa !10
  %call = tail call i32 @_Z6heightPK4Node(%struct.Node* %0) #3
  %right2 = getelementptr inbounds %struct.Node, %struct.Node* %node, i64 0, i32 1
  %1 = load %struct.Node*, %struct.Node** %right2, align 8, !tbaa !11
  %call3 = tail call i32 @_Z6heightPK4Node(%struct.Node* %1) #3
  %cmp = icmp sgt i32 %call, %call3
  %cond = select i1 %cmp, i32 %call, i32 %call3
  %add = add nsw i32 %cond, 1
  ret i32 %add

return:                                           ; preds = %entry
  ret i32 0
}

; Function Attrs: convergent nounwind
define dso_local void @score_trees(%struct.Node* %roots, i32* nocapture %scores) local_unnamed_addr #1 {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !12
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !13
  %mul = mul nsw i32 %1, %0
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !14
  %add = add nuw nsw i32 %mul, %2
  %3 = zext i32 %add to i64
  %add.ptr = getelementptr inbounds %struct.Node, %struct.Node* %roots, i64 %3
  %call = tail call i32 @_Z12add_childrenPK4Node(%struct.Node* %add.ptr) #3
  %call3 = tail call i32 @_Z6heightPK4Node(%struct.Node* %add.ptr) #3
  %mul4 = mul nsw i32 %call3, %call
  %arrayidx = getelementptr inbounds i32, i32* %scores, i64 %3
  store i32 %mul4, i32* %arrayidx, align 4, !tbaa !15
  ret void
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #2

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #2

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #2

attributes #0 = { noinline nounwind readonly "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { convergent nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #2 = { nounwind readnone }
attributes #3 = { nounwind }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1, !2}
!llvm.ident = !{!3}

!0 = !{void (%struct.Node*, i32*)* @score_trees, !"kernel", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!3 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!4 = !{!5, !9, i64 16}
!5 = !{!"_ZTS4Node", !6, i64 0, !6, i64 8, !9, i64 16}
!6 = !{!"any pointer", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C++ TBAA"}
!9 = !{!"int", !7, i64 0}
!10 = !{!5, !6, i64 0}
!11 = !{!5, !6, i64 8}
!12 = !{i32 0, i32 2147483647}
!13 = !{i32 1, i32 1025}
!14 = !{i32 0, i32 1024}
!15 = !{!9, !9, i64 0}
