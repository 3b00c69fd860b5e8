from ptxstress.cli import main

main(prog_name="ptxstress")
