import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["generated"] },
  js.configs.recommended,
  typescript.configs.strict,
  hooks.configs["recommended-latest"],
  {
    rules: {
      "react-hooks/exhaustive-deps": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "JSXAttribute[name.name='dangerouslySetInnerHTML'], MemberExpression[property.name='innerHTML']",
          message: "Stored text and model output stay text.",
        },
      ],
    },
  },
);
