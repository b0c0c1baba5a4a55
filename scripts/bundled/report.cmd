@echo off
rem Runs `anygpu report` with the bundle's models, and passes on any options.
"%~dp0bin\anygpu.exe" report %* "%~dp0models\mobilenet_v2.onnx" "%~dp0models\resnet50.onnx" "%~dp0models\minilm.onnx"
