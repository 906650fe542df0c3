import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreePath;
import com.sun.source.util.TreePathScanner;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.type.TypeKind;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Prints what javac says each call in a checkout leads to, as score.py reads it. Usage: Oracle.java REPO */
public final class Oracle extends TreePathScanner<Void, Void> {
  private final Path repo;
  private final Trees trees;

  private Oracle(Path repo, Trees trees) {
    this.repo = repo;
    this.trees = trees;
  }

  /** Compiles every source together. Libraries that CLASSPATH lacks leave their calls unknown. */
  public static void main(String[] arguments) throws IOException {
    Path repo = Path.of(arguments[0]);
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        Stream<Path> all = Files.walk(repo)) {
      List<Path> sources = all.filter(p -> p.toString().endsWith(".java") && !p.endsWith("module-info.java")).sorted().toList();
      List<String> options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW", "-Xmaxerrs", "1000000");
      JavacTask task = (JavacTask) compiler.getTask(null, files, problem -> {}, options, null, files.getJavaFileObjectsFromPaths(sources));
      Iterable<? extends CompilationUnitTree> units = task.parse();
      task.analyze();
      for (CompilationUnitTree unit : units) {
        new Oracle(repo, Trees.instance(task)).scan(unit, null);
      }
    }
  }

  @Override
  public Void visitMethodInvocation(MethodInvocationTree call, Void unused) {
    String written = call.getMethodSelect().toString();
    long line = line(getCurrentPath(), end(getCurrentPath(), call.getMethodSelect()));
    print(call, line, line, written.substring(written.lastIndexOf('.') + 1), typed(call.getArguments()) ? trees.getElement(getCurrentPath()) : null);
    return super.visitMethodInvocation(call, unused);
  }

  @Override
  public Void visitNewClass(NewClassTree made, Void unused) {
    TreePath here = getCurrentPath();
    String written = made.getIdentifier().toString().replaceAll("<.*", "");
    Element callee = typed(made.getArguments()) ? trees.getElement(here) : null;
    if (made.getClassBody() != null) {
      callee = inherited(callee);
    }
    long first = line(here, start(here, made));
    print(made, first, Math.max(first, line(here, end(here, made.getIdentifier()))), written.substring(written.lastIndexOf('.') + 1), callee);
    return super.visitNewClass(made, unused);
  }

  /** An argument whose type is missing fits every overload, so javac's choice says nothing. */
  private boolean typed(List<? extends Tree> arguments) {
    return arguments.stream()
        .map(argument -> trees.getTypeMirror(new TreePath(getCurrentPath(), argument)))
        .noneMatch(type -> type != null && type.getKind() == TypeKind.ERROR);
  }

  /** Returns the constructor that an anonymous class's own passes its arguments to. */
  private Element inherited(Element constructor) {
    TreePath path = constructor == null ? null : trees.getPath(constructor);
    return path == null ? null : new TreePathScanner<Element, Void>() {
      @Override
      public Element visitMethodInvocation(MethodInvocationTree call, Void unused) {
        return trees.getElement(getCurrentPath());
      }

      @Override
      public Element reduce(Element a, Element b) {
        return a == null ? b : a;
      }
    }.scan(path, null);
  }

  private void print(Tree call, long first, long last, String name, Element callee) {
    boolean enumConstant = getCurrentPath().getParentPath() != null && isEnumConstant(getCurrentPath().getParentPath());
    if (end(getCurrentPath(), call) < 0 && !enumConstant) {
      return; // The compiler added it.
    }
    String target = "";
    TreePath declared = callee instanceof ExecutableElement ? trees.getPath(callee) : null;
    if (declared != null && declared.getLeaf() instanceof MethodTree method && end(declared, method) >= 0) {
      Element named = callee.getKind() == ElementKind.CONSTRUCTOR ? callee.getEnclosingElement() : callee;
      target = "[\"%s\", %d, \"%s\"]".formatted(file(declared), line(declared, start(declared, method)), named.getSimpleName());
    }
    if (enumConstant) {
      TreePath constant = getCurrentPath().getParentPath();
      first = line(constant, start(constant, constant.getLeaf()));
      last = line(constant, end(constant, constant.getLeaf()));
    }
    System.out.printf(
        "{\"path\": \"%s\", \"first\": %d, \"last\": %d, \"name\": \"%s\", \"known\": %b, \"targets\": [%s]}%n",
        file(getCurrentPath()), first, last, name.replaceAll("[^\\p{L}\\p{N}_$]", ""), callee instanceof ExecutableElement, target);
  }

  private boolean isEnumConstant(TreePath path) {
    Element element = path.getLeaf().getKind() == Tree.Kind.VARIABLE ? trees.getElement(path) : null;
    return element != null && element.getKind() == ElementKind.ENUM_CONSTANT;
  }

  private String file(TreePath path) {
    return repo.relativize(Path.of(path.getCompilationUnit().getSourceFile().toUri())).toString();
  }

  private long start(TreePath path, Tree tree) {
    return trees.getSourcePositions().getStartPosition(path.getCompilationUnit(), tree);
  }

  private long end(TreePath path, Tree tree) {
    return trees.getSourcePositions().getEndPosition(path.getCompilationUnit(), tree);
  }

  private static long line(TreePath path, long position) {
    return position < 0 ? 0 : path.getCompilationUnit().getLineMap().getLineNumber(position);
  }
}
