; ModuleID = 'printf.cu'
source_filename = "printf.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%printf_args = type { i64, i8* }
%printf_args.0 = type { i32 }
%printf_args.1 = type { i32, double, float* }

@.str = private unnamed_addr constant [20 x i8] c"step %lld { \22%s\22 }\0A\00", align 1
@.str1 = private unnamed_addr constant [25 x i8] c"thread %d: not a number\0A\00", align 1
@.str2 = private unnamed_addr constant [21 x i8] c"thread %d: %f at %p\0A\00", align 1

; Function Attrs: nounwind
define dso_local void @report(float* %values, i8* %label, i64 %step) local_unnamed_addr #0 {
entry:
  %tmp = alloca %printf_args, align 8
  %tmp5 = alloca %printf_args.0, align 8
  %tmp12 = alloca %printf_args.1, align 8
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !4
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !5
  %mul = mul nsw i32 %1, %0
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !6
  %add = add nuw nsw i32 %mul, %2
  %cmp = icmp eq i32 %add, 0
  br i1 %cmp, label %if.then, label %if.end

if.then:                                          ; preds = %entry
  %3 = getelementptr inbounds %printf_args, %printf_args* %tmp, i64 0, i32 0
  store i64 %step, i64* %3, align 8
  %4 = getelementptr inbounds %printf_args, %printf_args* %tmp, i64 0, i32 1
  store i8* %label, i8** %4, align 8
  %5 = bitcast %printf_args* %tmp to i8*
  %6 = call i32 @vprintf(i8* getelementptr inbounds ([20 x i8], [20 x i8]* @.str, i64 0, i64 0), i8* nonnull %5) #2
  br label %if.end

if.end:                                           ; preds = %if.then, %entry
  %7 = zext i32 %add to i64
  %arrayidx = getelementptr inbounds float, float* %values, i64 %7
  %8 = load float, float* %arrayidx, align 4, !tbaa !7
  %cmp3 = fcmp uno float %8, 0.000000e+00
  br i1 %cmp3, label %if.then4, label %if.else

if.then4:                                         ; preds = %if.end
  %9 = getelementptr inbounds %printf_args.0, %printf_args.0* %tmp5, i64 0, i32 0
  store i32 %add, i32* %9, align 8
  %10 = bitcast %printf_args.0* %tmp5 to i8*
  %11 = call i32 @vprintf(i8* getelementptr inbounds ([25 x i8], [25 x i8]* @.str1, i64 0, i64 0), i8* nonnull %10) #2
  br label %if.end14

if.else:                                          ; preds = %if.end
  %cmp8 = fcmp olt float %8, 0.000000e+00
  br i1 %cmp8, label %if.then9, label %if.end14

if.then9:                                         ; preds = %if.else
  %12 = bitcast %printf_args.1* %tmp12 to i8*
  %13 = getelementptr inbounds %printf_args.1, %printf_args.1* %tmp12, i64 0, i32 2
  %14 = getelementptr inbounds %printf_args.1, %printf_args.1* %tmp12, i64 0, i32 1
  %15 = getelementptr inbounds %printf_args.1, %printf_args.1* %tmp12, i64 0, i32 0
  %conv = fpext float %8 to double
  store i32 %add, i32* %15, align 8
  store double %conv, double* %14, align 8
  store float* %arrayidx, float** %13, align 8
  %16 = call i32 @vprintf(i8* getelementptr inbounds ([21 x i8], [21 x i8]* @.str2, i64 0, i64 0), i8* nonnull %12) #2
  br label %if.end14

if.end14:                                         ; preds = %if.else, %if.then9, %if.then4
  ret void
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

declare i32 @vprintf(i8*, i8*) local_unnamed_addr

attributes #0 = { nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { nounwind readnone }
attributes #2 = { nounwind }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1, !2}
!llvm.ident = !{!3}

!0 = !{void (float*, i8*, i64)* @report, !"kernel", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!3 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!4 = !{i32 0, i32 2147483647}
!5 = !{i32 1, i32 1025}
!6 = !{i32 0, i32 1024}
!7 = !{!8, !8, i64 0}
!8 = !{!"float", !9, i64 0}
!9 = !{!"omnipotent char", !10, i64 0}
!10 = !{!"Simple C++ TBAA"}
