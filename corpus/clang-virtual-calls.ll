; ModuleID = 'virtual-calls.cu'
source_filename = "virtual-calls.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.Disc = type <{ %struct.Field, float, [4 x i8] }>
%struct.Field = type { i32 (...)** }

$_ZNK5Field7visibleEi = comdat any

@_ZTV4Disc = dso_local unnamed_addr constant { [4 x i8*] } { [4 x i8*] [i8* null, i8* null, i8* bitcast (float (%struct.Disc*, float, float)* @_ZNK4Disc8distanceEff to i8*), i8* bitcast (i1 (%struct.Field*, i32)* @_ZNK5Field7visibleEi to i8*)] }, align 8

; Function Attrs: nounwind readonly
define dso_local float @_ZNK4Disc8distanceEff(%struct.Disc* nocapture readonly %this, float %x, float %y) unnamed_addr #0 align 2 {
entry:
  %mul = fmul contract float %x, %x
  %mul2 = fmul contract float %y, %y
  %add = fadd contract float %mul, %mul2
  %0 = tail call float @llvm.sqrt.f32(float %add)
  %radius = getelementptr inbounds %struct.Disc, %struct.Disc* %this, i64 0, i32 1
  %1 = load float, float* %radius, align 8, !tbaa !4
  %sub = fsub contract float %0, %1
  ret float %sub
}

; Function Attrs: convergent nounwind
define dso_local void @nearest(%struct.Field** nocapture readonly %fields, i32 %count, float* nocapture %out) local_unnamed_addr #1 {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !9
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !10
  %mul = mul nsw i32 %1, %0
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !11
  %add = add nuw nsw i32 %mul, %2
  %cmp24 = icmp sgt i32 %count, 0
  br i1 %cmp24, label %for.body.lr.ph, label %for.cond.cleanup

for.body.lr.ph:                                   ; preds = %entry
  %rem = and i32 %add, 127
  %conv = sitofp i32 %rem to float
  %div = lshr i32 %add, 7
  %conv1 = sitofp i32 %div to float
  br label %for.body

for.cond.cleanup:                                 ; preds = %cleanup, %entry
  %best.0.lcssa = phi float [ 0x46293E5940000000, %entry ], [ %best.2, %cleanup ]
  %3 = zext i32 %add to i64
  %arrayidx10 = getelementptr inbounds float, float* %out, i64 %3
  store float %best.0.lcssa, float* %arrayidx10, align 4, !tbaa !12
  ret void

for.body:                                         ; preds = %cleanup, %for.body.lr.ph
  %best.026 = phi float [ 0x46293E5940000000, %for.body.lr.ph ], [ %best.2, %cleanup ]
  %f.025 = phi i32 [ 0, %for.body.lr.ph ], [ %inc, %cleanup ]
  %4 = zext i32 %f.025 to i64
  %arrayidx = getelementptr inbounds %struct.Field*, %struct.Field** %fields, i64 %4
  %5 = load %struct.Field*, %struct.Field** %arrayidx, align 8, !tbaa !13
  %6 = bitcast %struct.Field* %5 to i1 (%struct.Field*, i32)***
  %vtable = load i1 (%struct.Field*, i32)**, i1 (%struct.Field*, i32)*** %6, align 8, !tbaa !15
  %vfn = getelementptr inbounds i1 (%struct.Field*, i32)*, i1 (%struct.Field*, i32)** %vtable, i64 1
  %7 = load i1 (%struct.Field*, i32)*, i1 (%struct.Field*, i32)** %vfn, align 8
  %call = tail call zeroext i1 %7(%struct.Field* %5, i32 %f.025) #5
  br i1 %call, label %if.end, label %cleanup

if.end:                                           ; preds = %for.body
  %8 = bitcast %struct.Field* %5 to float (%struct.Field*, float, float)***
  %vtable2 = load float (%struct.Field*, float, float)**, float (%struct.Field*, float, float)*** %8, align 8, !tbaa !15
  %9 = load float (%struct.Field*, float, float)*, float (%struct.Field*, float, float)** %vtable2, align 8
  %call4 = tail call float %9(%struct.Field* %5, float %conv, float %conv1) #5
  %cmp5 = fcmp olt float %call4, %best.026
  %best.1 = select i1 %cmp5, float %call4, float %best.026
  br label %cleanup

cleanup:                                          ; preds = %if.end, %for.body
  %best.2 = phi float [ %best.026, %for.body ], [ %best.1, %if.end ]
  %inc = add nuw nsw i32 %f.025, 1
  %exitcond = icmp eq i32 %inc, %count
  br i1 %exitcond, label %for.cond.cleanup, label %for.body, !llvm.loop !17
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #2

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #2

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #2

; Function Attrs: norecurse nounwind
define linkonce_odr dso_local zeroext i1 @_ZNK5Field7visibleEi(%struct.Field* %this, i32 %layer) unnamed_addr #3 comdat align 2 {
entry:
  %cmp = icmp sgt i32 %layer, -1
  ret i1 %cmp
}

; Function Attrs: nounwind readnone speculatable
declare float @llvm.sqrt.f32(float) #4

attributes #0 = { nounwind readonly "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { convergent nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #2 = { nounwind readnone }
attributes #3 = { norecurse nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #4 = { nounwind readnone speculatable }
attributes #5 = { convergent nounwind }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1, !2}
!llvm.ident = !{!3}

!0 = !{void (%struct.Field**, i32, float*)* @nearest, !"kernel", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!3 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!4 = !{!5, !6, i64 8}
!5 = !{!"_ZTS4Disc", !6, i64 8}
!6 = !{!"float", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C++ TBAA"}
!9 = !{i32 0, i32 2147483647}
!10 = !{i32 1, i32 1025}
!11 = !{i32 0, i32 1024}
!12 = !{!6, !6, i64 0}
!13 = !{!14, !14, i64 0}
!14 = !{!"any pointer", !7, i64 0}
!15 = !{!16, !16, i64 0}
!16 = !{!"vtable pointer", !8, i64 0}
!17 = distinct !{!17, !18}
!18 = !{!"llvm.loop.unroll.disable"}
